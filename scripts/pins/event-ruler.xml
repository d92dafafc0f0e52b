<project xmlns="http://maven.apache.org/POM/4.0.0">
  <!-- Names the release of AWS's event-ruler that scripts/tools.sh copies, with its dependencies. -->
  <modelVersion>4.0.0</modelVersion>
  <groupId>poller</groupId>
  <artifactId>event-ruler</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>software.amazon.event.ruler</groupId>
      <artifactId>event-ruler</artifactId>
      <version>2.1.0</version>
    </dependency>
  </dependencies>
</project>
