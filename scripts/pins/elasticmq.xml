<project xmlns="http://maven.apache.org/POM/4.0.0">
  <!-- Names the ElasticMQ release that scripts/tools.sh copies, with its dependencies. -->
  <modelVersion>4.0.0</modelVersion>
  <groupId>poller</groupId>
  <artifactId>elasticmq</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.elasticmq</groupId>
      <artifactId>elasticmq-server_2.13</artifactId>
      <version>1.7.1</version>
    </dependency>
  </dependencies>
</project>
