AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: A scheduled function that drains SQS queues, with one batch delete a cycle.

Parameters:
  # What to poll
  Queue: {Type: String, Default: "", AllowedPattern: "(arn:[a-z-]+:sqs:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_.-]+)?", ConstraintDescription: "must be a queue's ARN, not its URL or name", Description: "ARN of an existing queue. If this and Config are blank, the stack creates a queue."}
  DeadLetterQueueArn: {Type: String, Default: "", AllowedPattern: "(arn:[a-z-]+:sqs:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_.-]+)?", Description: "ARN of the existing queue's dead-letter queue, for permanent failures and its alarm."}
  NewQueueType: {Type: String, Default: standard, AllowedValues: [standard, fifo], Description: "Type of a queue that the stack creates."}
  NewQueueMaxReceives: {Type: String, Default: "", AllowedPattern: "([1-9][0-9]{0,2}|1000|unlimited)?", Description: "Receives before a created queue dead-letters a message, or unlimited for no dead-letter queue and 14 days of retention. Blank is 5, or 1000 with RetryFor."}
  NewQueueVisibilitySeconds: {Type: Number, Default: 60, MinValue: 1, MaxValue: 43200, Description: "Visibility timeout of a created queue."}
  Target: {Type: String, Default: "", AllowedPattern: "(?!https://sqs[.-]).*", ConstraintDescription: "must name a queue by its ARN, not its URL", Description: "http(s) URL, Lambda function ARN, SQS queue ARN, or print-and-delete."}
  # Several routes. poller template works out the lists from the file, and adds alarms.
  Config: {Type: String, Default: "", Description: "A routes file beside this template, such as routes.yaml, or its JSON."}
  RouteQueueArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+(,arn:[^, ]+)*)?", Description: "Queues that the routes poll, with commas between."}
  RouteDeadLetterQueueArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+(,arn:[^, ]+)*)?", Description: "Dead-letter queues of the routes' queues."}
  RouteTargetQueueArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+(,arn:[^, ]+)*)?", Description: "Queues that the routes deliver to."}
  RouteTargetFunctionArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+(,arn:[^, ]+)*)?", Description: "Functions that the routes deliver to."}
  RouteSecretArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+(,arn:[^, ]+)*)?", Description: "Secrets that the routes' headers use, or that hold their endpoints."}
  RouteLimitTableArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+(,arn:[^, ]+)*)?", Description: "DynamoDB tables that the routes name as their limit-table."}
  # One rate limit over every process
  LimitTable: {Type: String, Default: "", AllowedPattern: "((arn:[a-z-]+:dynamodb:[a-z0-9-]+:[0-9]{12}:table/)?[A-Za-z0-9_.-]{3,255})?", ConstraintDescription: "must be a DynamoDB table's name or ARN", Description: "Name or ARN of an existing DynamoDB table, through which the rate limit holds over every process."}
  NewLimitTable: {Type: String, Default: "", AllowedPattern: "([A-Za-z0-9_.-]{3,255})?", ConstraintDescription: "must be a name for a DynamoDB table, not an ARN", Description: "Name of such a table for the stack to create. It takes the place of LimitTable; with Config, the routes name it."}
  # The schedule
  ScheduleMinutes: {Type: String, Default: "1", AllowedValues: ["1", "2", "3", "5", "10", "15", "30", "60", "120", "360", "720", "1440"], Description: "Minutes between ticks."}
  ScheduleState: {Type: String, Default: ENABLED, AllowedValues: [ENABLED, DISABLED], Description: "DISABLED stops the ticks and keeps everything else."}
  Timeout: {Type: Number, Default: 55, AllowedValues: [3, 5, 10, 15, 20, 30, 45, 55, 115, 175, 295, 595, 895], Description: "Seconds that a run may last. Must be less than the time between ticks."}
  # The function. sam build reads Program and Architecture too.
  Program: {Type: String, Default: cmd/poller, MinLength: 1, Description: "Directory of the Go main package: the stock binary, or your own poller.Start program."}
  Architecture: {Type: String, Default: arm64, AllowedValues: [arm64, x86_64], Description: "Give sam build and sam deploy the same value."}
  MemorySize: {Type: Number, Default: 256, MinValue: 128, MaxValue: 10240, Description: "Memory in MB. CPU comes in proportion."}
  ReservedConcurrency: {Type: String, Default: "", AllowedPattern: "([1-9][0-9]*)?", Description: "1 rules out overlapping runs. Keep it at MaxInvocations or more. Small account quotas refuse any value."}
  HandlerConfig: {Type: String, Default: "", NoEcho: true, Description: "Text for your own program, as the variable HANDLER_CONFIG."}
  ExtraPolicyArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+(,arn:[^, ]+)*)?", Description: "Further managed policies for the role, as your own program may need."}
  KmsKeyArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+:key/[^, ]+(,arn:[^, ]+:key/[^, ]+)*)?", Description: "Customer keys (not aliases) of the queues, secrets and payload buckets. If the stack creates queues, the first encrypts them."}
  SubnetIds: {Type: String, Default: "", AllowedPattern: "(subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*)?", Description: "Subnets, to run in a VPC. They need a route to SQS and CloudWatch."}
  SecurityGroupIds: {Type: String, Default: "", AllowedPattern: "(sg-[0-9a-f]+(,sg-[0-9a-f]+)*)?", Description: "Security groups, to run in a VPC."}
  EndpointUrl: {Type: String, Default: "", Description: "AWS endpoint, for LocalStack. Leave it blank on AWS."}
  # Watching it
  LogRetentionDays: {Type: Number, Default: 30, AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653], Description: "Days that logs are kept."}
  Alarms: {Type: String, Default: "false", AllowedValues: ["true", "false"], Description: "Alarm on errors, missing ticks, an unavailable target, failed messages, the oldest message and dead letters."}
  AlarmTopicArn: {Type: String, Default: "", AllowedPattern: "(arn:[a-z-]+:sns:.+)?", Description: "SNS topic that the alarms notify."}
  AlarmOldestMessageSeconds: {Type: Number, Default: 3600, MinValue: 1, Description: "Age that sets off the alarm. Allow for the schedule and the active hours."}
  Dashboard: {Type: String, Default: "false", AllowedValues: ["true", "false"], Description: "A dashboard of requests saved, FIFO group latency and failures."}
  # What signed requests may call
  HttpApiArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+(,arn:[^, ]+)*)?", Description: "API Gateway methods (execute-api ARNs) that signed requests call."}
  HttpFunctionUrlArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+(,arn:[^, ]+)*)?", Description: "Functions whose URLs signed requests call."}
  # The settings of docs/settings.md. Blank means the default.
  # generated: parameters (make generate)
  Concurrency: {Type: String, Default: "", Description: "Handler calls at once in one invocation: 1 to 10000."}
  RateLimit: {Type: String, Default: "", Description: "Messages started, evenly spaced: 20/s, 600/m, 1000/h, 1/10s."}
  MaxDelay: {Type: String, Default: "", Description: "Longest that a message should wait to be received: 100ms to 12h."}
  HandlerTimeout: {Type: String, Default: "", Description: "Time allowed for one call: 1ms to 12h."}
  S3PayloadBuckets: {Type: String, Default: "", AllowedPattern: "([A-Za-z0-9._-]+(,[A-Za-z0-9._-]+)*)?", Description: "Buckets from which the payloads of AWS's extended clients may be read: names, with commas between."}
  ActiveHours: {Type: String, Default: "", Description: "When to work: 01:00-05:00 Europe/Berlin."}
  SharedLimit: {Type: String, Default: "", Description: "A name under which routes share one rate limit."}
  Priority: {Type: String, Default: "", Description: "Under a shared limit, the higher goes first: -1000000 to 1000000."}
  Key: {Type: String, Default: "", Description: "The field that names a message's tenant, so that each has its own pace and outages: {body.tenant}, {attr.shop}, {message.group}."}
  KeyRateLimit: {Type: String, Default: "", Description: "Messages started for each key, evenly spaced: 20/s, 600/m, 1000/h, 1/10s."}
  KeyConcurrency: {Type: String, Default: "", Description: "Calls at once for each key: 1 to 10000."}
  RunMaxMessages: {Type: String, Default: "", Description: "Most messages that one run receives."}
  RunMaxDuration: {Type: String, Default: "", Description: "Longest time that one run handles messages, such as 30s."}
  RetryDelay: {Type: String, Default: "", Description: "First backoff of a failed message: 1s to 15m."}
  RetryFor: {Type: String, Default: "", Description: "How long to retry a message, from its first receive, before it is rejected: 1s to 336h."}
  OutageFailures: {Type: String, Default: "", Description: "Different messages that fail, with no success between them, before the target counts as down: 1 to 100000, or off."}
  RejectLastReceive: {Type: String, Default: "", Description: "Copy a message that fails its last receive to the dead-letter queue, with its reason: true or false."}
  Filter: {Type: String, Default: "", Description: "Deliver only the messages that match this JSON pattern."}
  Unmatched: {Type: String, Default: "", Description: "What becomes of a message that the filter does not match: delete or reject."}
  UnwrapSns: {Type: String, Default: "", Description: "Deliver the message and attributes inside an SNS notification: true or false."}
  HttpEndpoints: {Type: String, Default: "", AllowedPattern: "(arn:[a-z-]+:secretsmanager:[a-z0-9-]+:[0-9]{12}:secret:[^*?, ]+)?", ConstraintDescription: "must be a secret's ARN, since no file of endpoints is packed with the function", Description: "In place of a target, the table that gives each key its own endpoint: a secret's complete ARN or, outside the template, a file's path."}
  HttpMethod: {Type: String, Default: "", Description: "Request method: POST, PUT, PATCH, DELETE or GET."}
  HttpContentType: {Type: String, Default: "", Description: "Content-Type of each request."}
  HttpBody: {Type: String, Default: "", Description: "The body to send, in which {body.name} stands for a field of the message and {body} for all of it."}
  HttpHeaders: {Type: String, Default: "", NoEcho: true, Description: "Extra headers, in which {secret:key} stands for the secret and {body.id} for a field of the message: Name: value on a line each, or a JSON object."}
  HttpSecret: {Type: String, Default: "", Description: "The Secrets Manager secret that {secret} stands for: complete ARN, or name."}
  HttpOauthTokenUrl: {Type: String, Default: "", Description: "Where to get a bearer token, by OAuth2's client credentials grant."}
  HttpOauthClientId: {Type: String, Default: "", Description: "The OAuth2 client's id: a literal or {secret:key}."}
  HttpOauthClientSecret: {Type: String, Default: "", NoEcho: true, Description: "The OAuth2 client's secret: a literal or {secret:key}."}
  HttpOauthScopes: {Type: String, Default: "", Description: "Scopes to ask for, with commas or spaces between them."}
  HttpOauthAudience: {Type: String, Default: "", Description: "Audience to ask for, if the token's issuer wants one."}
  HttpOauthForm: {Type: String, Default: "", NoEcho: true, Description: "Further fields of the request for a token: name=value&name=value, as in a URL's query."}
  HttpSigningKey: {Type: String, Default: "", NoEcho: true, Description: "Sign requests as Standard Webhooks, with two keys during a rotation: whsec_ and base64, or {secret:key}."}
  HttpTlsCert: {Type: String, Default: "", Description: "A client certificate, as PEM: a file's path, {secret} or {secret:key}."}
  HttpTlsKey: {Type: String, Default: "", Description: "The client certificate's private key, as PEM: a file's path, {secret} or {secret:key}."}
  HttpSigv4: {Type: String, Default: "", AllowedValues: ["", lambda, execute-api], Description: "Sign requests for a function URL or for API Gateway."}
  HttpWorkerHeaders: {Type: String, Default: "", Description: "Send Elastic Beanstalk's worker headers: true or false."}
  HttpTaskPaths: {Type: String, Default: "", Description: "Paths that Elastic Beanstalk's periodic tasks may name, with commas between them."}
  HttpBatch: {Type: String, Default: "", Description: "Send a batch in each request, as a JSON array or with a body on each line: json, lines or off."}
  HttpSuccessStatuses: {Type: String, Default: "", Description: "Statuses that commit a message."}
  HttpUnavailableStatuses: {Type: String, Default: "", Description: "Statuses that blame the target; default,500 adds one to the default."}
  HttpPermanentStatuses: {Type: String, Default: "", Description: "Statuses that send a message to the dead-letter queue at once."}
  HttpSuccessAnswer: {Type: String, Default: "", Description: "What the answer's JSON must match to commit a message, such as {\"ok\": [true]}."}
  HttpUnavailableAnswer: {Type: String, Default: "", Description: "Answers that blame the target."}
  HttpPermanentAnswer: {Type: String, Default: "", Description: "Answers that send a message to the dead-letter queue at once."}
  SqsMaxMoves: {Type: String, Default: "", Description: "Times that queue targets move the same message."}
  LogLevel: {Type: String, Default: "", Description: "Least level that is logged: debug, info, warn or error."}
  LogFormat: {Type: String, Default: "", Description: "How the log is written: text or json."}
  Metrics: {Type: String, Default: cloudwatch, AllowedValues: [cloudwatch, emf, "off"], Description: "Where metrics go."}
  MetricsNamespace: {Type: String, Default: SQSPoller, AllowedPattern: "[A-Za-z0-9._/#:-]{1,255}", Description: "CloudWatch namespace."}
  MetricsDetailed: {Type: String, Default: "", Description: "Also publish batch fill, flush reasons and buffer time: true or false."}
  MaxInvocations: {Type: Number, Default: 1, MinValue: 1, Description: "Invocations that may share one tick's backlog: 1 to 1000."}
  FlushMargin: {Type: String, Default: "", Description: "Time kept free before the deadline: 100ms to 1h."}
  BatchSize: {Type: String, Default: "", Description: "Most messages in one receive, and in one call to a target that takes batches: 1 to 10000."}
  BatchWindow: {Type: String, Default: "", Description: "Longest that such a call waits to fill: up to 5m."}
  ParallelCycles: {Type: String, Default: "", Description: "Most cycles open at once: 1 to 10000."}
  DeleteMode: {Type: String, Default: "", Description: "One delete request for each cycle, or for each message: batch or single."}
  Linger: {Type: String, Default: "", Description: "Longest wait of a delete for its cycle's end: up to 1h."}
  WaitTime: {Type: String, Default: "", Description: "Long poll, in whole seconds: 1s to 20s."}
  IdleTimeout: {Type: String, Default: "", Description: "Keep polling an idle queue this long, such as 30s."}
  S3PayloadMaxBytes: {Type: String, Default: "", Description: "Largest payload that is read from S3."}
  # end of generated

Rules:
  # Rules cannot compare numbers, which is why Timeout and ScheduleMinutes have set values.
  RunEndsBeforeNextTick:
    Assertions:
      - AssertDescription: A Timeout of 115 needs ScheduleMinutes of 2 or more.
        Assert: !Not [!And [!Equals [!Ref Timeout, "115"], !Equals [!Ref ScheduleMinutes, "1"]]]
      - AssertDescription: A Timeout of 175 needs ScheduleMinutes of 3 or more.
        Assert: !Not [!And [!Equals [!Ref Timeout, "175"], "Fn::Contains": [["1", "2"], !Ref ScheduleMinutes]]]
      - AssertDescription: A Timeout of 295 needs ScheduleMinutes of 5 or more.
        Assert: !Not [!And [!Equals [!Ref Timeout, "295"], "Fn::Contains": [["1", "2", "3"], !Ref ScheduleMinutes]]]
      - AssertDescription: A Timeout of 595 needs ScheduleMinutes of 10 or more.
        Assert: !Not [!And [!Equals [!Ref Timeout, "595"], "Fn::Contains": [["1", "2", "3", "5"], !Ref ScheduleMinutes]]]
      - AssertDescription: A Timeout of 895 needs ScheduleMinutes of 15 or more.
        Assert: !Not [!And [!Equals [!Ref Timeout, "895"], "Fn::Contains": [["1", "2", "3", "5", "10"], !Ref ScheduleMinutes]]]
  ConfigListsItsQueues:
    Assertions:
      - AssertDescription: Config needs RouteQueueArns, or the template that poller template makes from the file.
        Assert: !Or [!Equals [!Ref Config, ""], !Not [!Equals [!Ref RouteQueueArns, ""]]]
  ParametersAgree:
    Assertions:
      - AssertDescription: The stock binary needs a Target, HttpEndpoints or a Config.
        Assert: !Not [!And [!Equals [!Ref Program, cmd/poller], !Equals [!Ref Target, ""], !Equals [!Ref HttpEndpoints, ""], !Equals [!Ref Config, ""]]]
      - AssertDescription: HttpEndpoints takes the place of Target, so clear one of them.
        Assert: !Or [!Equals [!Ref HttpEndpoints, ""], !Equals [!Ref Target, ""], !Not [!Equals [!Ref Config, ""]]]
      - AssertDescription: HttpEndpoints needs Key.
        Assert: !Or [!Equals [!Ref HttpEndpoints, ""], !Not [!Equals [!Ref Key, ""]], !Not [!Equals [!Ref Config, ""]]]
      - AssertDescription: DeadLetterQueueArn needs Queue. A created queue has its own dead-letter queue.
        Assert: !Or [!Equals [!Ref DeadLetterQueueArn, ""], !Not [!Equals [!Ref Queue, ""]]]
      - AssertDescription: RetryFor on an existing Queue needs DeadLetterQueueArn, so that the role may send there.
        Assert: !Or [!Equals [!Ref RetryFor, ""], !Equals [!Ref Queue, ""], !Not [!Equals [!Ref DeadLetterQueueArn, ""]], !Not [!Equals [!Ref Config, ""]]]
      - AssertDescription: NewLimitTable takes the place of LimitTable, so clear one of them.
        Assert: !Or [!Equals [!Ref NewLimitTable, ""], !Equals [!Ref LimitTable, ""], !Not [!Equals [!Ref Config, ""]]]
      - AssertDescription: LimitTable or NewLimitTable needs RateLimit.
        Assert: !Or [!And [!Equals [!Ref LimitTable, ""], !Equals [!Ref NewLimitTable, ""]], !Not [!Equals [!Ref RateLimit, ""]], !Not [!Equals [!Ref Config, ""]]]
      - AssertDescription: HttpSigv4=execute-api needs HttpApiArns.
        Assert: !Not [!And [!Equals [!Ref HttpSigv4, execute-api], !Equals [!Ref HttpApiArns, ""]]]
      - AssertDescription: HttpSigv4=lambda needs HttpFunctionUrlArns.
        Assert: !Not [!And [!Equals [!Ref HttpSigv4, lambda], !Equals [!Ref HttpFunctionUrlArns, ""]]]
      - AssertDescription: MaxInvocations above 1 needs a ReservedConcurrency at least as high, or none.
        Assert: !Or [!Equals [!Ref MaxInvocations, "1"], !Not [!Equals [!Ref ReservedConcurrency, "1"]]]
      - AssertDescription: SubnetIds needs SecurityGroupIds.
        Assert: !Or [!Equals [!Ref SubnetIds, ""], !Not [!Equals [!Ref SecurityGroupIds, ""]]]
      - AssertDescription: SecurityGroupIds needs SubnetIds.
        Assert: !Or [!Equals [!Ref SecurityGroupIds, ""], !Not [!Equals [!Ref SubnetIds, ""]]]
      - AssertDescription: AlarmTopicArn needs Alarms=true.
        Assert: !Or [!Equals [!Ref AlarmTopicArn, ""], !Equals [!Ref Alarms, "true"]]

Conditions:
  CreatesQueue: !And [!Equals [!Ref Queue, ""], !Equals [!Ref Config, ""]]
  CreatesFifo: !Equals [!Ref NewQueueType, fifo]
  CreatesDeadLetters: !And [!Condition CreatesQueue, !Not [!Equals [!Ref NewQueueMaxReceives, unlimited]]]
  NamesReceives: !Not [!Equals [!Ref NewQueueMaxReceives, ""]]
  HasRetryFor: !Not [!Equals [!Ref RetryFor, ""]]
  KeepsFourDays: !And [!Condition CreatesDeadLetters, !Not [!Condition HasRetryFor]]
  NamesQueue: !Not [!Equals [!Ref Queue, ""]]
  HasQueue: !Or [!Condition CreatesQueue, !Condition NamesQueue]
  NamesDeadLetters: !Not [!Equals [!Ref DeadLetterQueueArn, ""]]
  HasDeadLetters: !Or [!Condition CreatesDeadLetters, !Condition NamesDeadLetters]
  # An ARN's third field is its service. The added colons give any other target a third field too.
  TargetsQueue: !Equals [!Select [2, !Split [":", !Join ["", [!Ref Target, "::"]]]], sqs]
  TargetsFunction: !Equals [!Select [2, !Split [":", !Join ["", [!Ref Target, "::"]]]], lambda]
  ReadsPayloads: !Not [!Equals [!Ref S3PayloadBuckets, ""]]
  HasSecret: !Not [!Equals [!Ref HttpSecret, ""]]
  SecretIsArn: !Equals [!Select [0, !Split [":", !Ref HttpSecret]], arn]
  HasEndpoints: !Not [!Equals [!Ref HttpEndpoints, ""]]
  CallsApis: !Not [!Equals [!Ref HttpApiArns, ""]]
  CallsFunctionUrls: !Not [!Equals [!Ref HttpFunctionUrlArns, ""]]
  HasRouteQueues: !Not [!Equals [!Ref RouteQueueArns, ""]]
  HasRouteDeadLetters: !Not [!Equals [!Ref RouteDeadLetterQueueArns, ""]]
  HasRouteTargetQueues: !Not [!Equals [!Ref RouteTargetQueueArns, ""]]
  HasRouteTargetFunctions: !Not [!Equals [!Ref RouteTargetFunctionArns, ""]]
  HasRouteSecrets: !Not [!Equals [!Ref RouteSecretArns, ""]]
  HasRouteLimitTables: !Not [!Equals [!Ref RouteLimitTableArns, ""]]
  NamesLimitTable: !Not [!Equals [!Ref LimitTable, ""]]
  LimitTableIsArn: !Equals [!Select [2, !Split [":", !Join ["", [!Ref LimitTable, "::"]]]], dynamodb]
  CreatesLimitTable: !Not [!Equals [!Ref NewLimitTable, ""]]
  # As the default of a routes file, it would be refused by each route that has no rate limit.
  DefaultsToNewLimitTable: !And [!Condition CreatesLimitTable, !Equals [!Ref Config, ""]]
  SendsMessages: !Or [!Condition HasDeadLetters, !Condition TargetsQueue, !Condition HasRouteDeadLetters, !Condition HasRouteTargetQueues]
  HasKeys: !Not [!Equals [!Ref KmsKeyArns, ""]]
  HasExtraPolicies: !Not [!Equals [!Ref ExtraPolicyArns, ""]]
  InVpc: !And [!Not [!Equals [!Ref SubnetIds, ""]], !Not [!Equals [!Ref SecurityGroupIds, ""]]]
  ReservesConcurrency: !Not [!Equals [!Ref ReservedConcurrency, ""]]
  ScalesOut: !Not [!Equals [!Ref MaxInvocations, "1"]]
  PutsMetrics: !Equals [!Ref Metrics, cloudwatch]
  TicksEachMinute: !Equals [!Ref ScheduleMinutes, "1"]
  TicksRarely: !Or [!Equals [!Ref ScheduleMinutes, "720"], !Equals [!Ref ScheduleMinutes, "1440"]]
  HasAlarms: !Equals [!Ref Alarms, "true"]
  HasAlarmTopic: !Not [!Equals [!Ref AlarmTopicArn, ""]]
  AlarmsOnTicks: !And [!Condition HasAlarms, !Equals [!Ref ScheduleState, ENABLED]]
  AlarmsOnQueue: !And [!Condition HasAlarms, !Condition HasQueue]
  AlarmsOnMetrics: !And [!Condition HasAlarms, !Not [!Equals [!Ref Metrics, "off"]]]
  AlarmsOnFailures: !And [!Condition AlarmsOnMetrics, !Condition HasQueue]
  AlarmsOnDeadLetters: !And [!Condition HasAlarms, !Condition HasDeadLetters]
  HasDashboard: !Equals [!Ref Dashboard, "true"]

Resources:
  PollerFunction:
    Type: AWS::Serverless::Function
    # SAM tells make neither the architecture nor the package, so the Makefile
    # stands for one and the working directory for the other. It copies
    # ProjectRootDirectory first: a small one keeps .tools/ out of the build.
    Metadata:
      BuildMethod: makefile
      ProjectRootDirectory: scripts/build
      ContextPath: !Sub scripts/build/${Architecture}
      WorkingDirectory: !Ref Program
    Properties:
      CodeUri: .
      Handler: bootstrap
      Runtime: provided.al2023
      Architectures: [!Ref Architecture]
      MemorySize: !Ref MemorySize
      Timeout: !Ref Timeout
      Role: !GetAtt PollerRole.Arn
      LoggingConfig: {LogGroup: !Ref PollerLogs}
      ReservedConcurrentExecutions: !If [ReservesConcurrency, !Ref ReservedConcurrency, !Ref AWS::NoValue]
      VpcConfig: !If [InVpc, {SubnetIds: !Split [",", !Ref SubnetIds], SecurityGroupIds: !Split [",", !Ref SecurityGroupIds]}, !Ref AWS::NoValue]
      # The next tick is the retry. By default Lambda would keep a throttled one for six hours.
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60}
      Events:
        Tick:
          Type: Schedule
          Properties:
            Schedule: !If [TicksEachMinute, rate(1 minute), !Sub "rate(${ScheduleMinutes} minutes)"]
            State: !Ref ScheduleState
            RetryPolicy: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60}
      Environment:
        # Blank ones are declared too: sam local invoke drops any variable that is not.
        Variables:
          POLLER_QUEUE: !If [CreatesQueue, !Ref NewQueue, !Ref Queue]
          POLLER_TARGET: !Ref Target
          POLLER_CONFIG: !Ref Config
          POLLER_SCHEDULE_INTERVAL: !Sub ${ScheduleMinutes}m
          POLLER_LIMIT_TABLE: !If [DefaultsToNewLimitTable, !Ref CreatedLimitTable, !Ref LimitTable]
          # generated: variables (make generate)
          POLLER_CONCURRENCY: !Ref Concurrency
          POLLER_RATE_LIMIT: !Ref RateLimit
          POLLER_MAX_DELAY: !Ref MaxDelay
          POLLER_HANDLER_TIMEOUT: !Ref HandlerTimeout
          POLLER_S3_PAYLOAD_BUCKETS: !Ref S3PayloadBuckets
          POLLER_ACTIVE_HOURS: !Ref ActiveHours
          POLLER_SHARED_LIMIT: !Ref SharedLimit
          POLLER_PRIORITY: !Ref Priority
          POLLER_KEY: !Ref Key
          POLLER_KEY_RATE_LIMIT: !Ref KeyRateLimit
          POLLER_KEY_CONCURRENCY: !Ref KeyConcurrency
          POLLER_RUN_MAX_MESSAGES: !Ref RunMaxMessages
          POLLER_RUN_MAX_DURATION: !Ref RunMaxDuration
          POLLER_RETRY_DELAY: !Ref RetryDelay
          POLLER_RETRY_FOR: !Ref RetryFor
          POLLER_OUTAGE_FAILURES: !Ref OutageFailures
          POLLER_REJECT_LAST_RECEIVE: !Ref RejectLastReceive
          POLLER_FILTER: !Ref Filter
          POLLER_UNMATCHED: !Ref Unmatched
          POLLER_UNWRAP_SNS: !Ref UnwrapSns
          POLLER_HTTP_ENDPOINTS: !Ref HttpEndpoints
          POLLER_HTTP_METHOD: !Ref HttpMethod
          POLLER_HTTP_CONTENT_TYPE: !Ref HttpContentType
          POLLER_HTTP_BODY: !Ref HttpBody
          POLLER_HTTP_HEADERS: !Ref HttpHeaders
          POLLER_HTTP_SECRET: !Ref HttpSecret
          POLLER_HTTP_OAUTH_TOKEN_URL: !Ref HttpOauthTokenUrl
          POLLER_HTTP_OAUTH_CLIENT_ID: !Ref HttpOauthClientId
          POLLER_HTTP_OAUTH_CLIENT_SECRET: !Ref HttpOauthClientSecret
          POLLER_HTTP_OAUTH_SCOPES: !Ref HttpOauthScopes
          POLLER_HTTP_OAUTH_AUDIENCE: !Ref HttpOauthAudience
          POLLER_HTTP_OAUTH_FORM: !Ref HttpOauthForm
          POLLER_HTTP_SIGNING_KEY: !Ref HttpSigningKey
          POLLER_HTTP_TLS_CERT: !Ref HttpTlsCert
          POLLER_HTTP_TLS_KEY: !Ref HttpTlsKey
          POLLER_HTTP_SIGV4: !Ref HttpSigv4
          POLLER_HTTP_WORKER_HEADERS: !Ref HttpWorkerHeaders
          POLLER_HTTP_TASK_PATHS: !Ref HttpTaskPaths
          POLLER_HTTP_BATCH: !Ref HttpBatch
          POLLER_HTTP_SUCCESS_STATUSES: !Ref HttpSuccessStatuses
          POLLER_HTTP_UNAVAILABLE_STATUSES: !Ref HttpUnavailableStatuses
          POLLER_HTTP_PERMANENT_STATUSES: !Ref HttpPermanentStatuses
          POLLER_HTTP_SUCCESS_ANSWER: !Ref HttpSuccessAnswer
          POLLER_HTTP_UNAVAILABLE_ANSWER: !Ref HttpUnavailableAnswer
          POLLER_HTTP_PERMANENT_ANSWER: !Ref HttpPermanentAnswer
          POLLER_SQS_MAX_MOVES: !Ref SqsMaxMoves
          POLLER_LOG_LEVEL: !Ref LogLevel
          POLLER_LOG_FORMAT: !Ref LogFormat
          POLLER_METRICS: !Ref Metrics
          POLLER_METRICS_NAMESPACE: !Ref MetricsNamespace
          POLLER_METRICS_DETAILED: !Ref MetricsDetailed
          POLLER_MAX_INVOCATIONS: !Ref MaxInvocations
          POLLER_FLUSH_MARGIN: !Ref FlushMargin
          POLLER_BATCH_SIZE: !Ref BatchSize
          POLLER_BATCH_WINDOW: !Ref BatchWindow
          POLLER_PARALLEL_CYCLES: !Ref ParallelCycles
          POLLER_DELETE_MODE: !Ref DeleteMode
          POLLER_LINGER: !Ref Linger
          POLLER_WAIT_TIME: !Ref WaitTime
          POLLER_IDLE_TIMEOUT: !Ref IdleTimeout
          POLLER_S3_PAYLOAD_MAX_BYTES: !Ref S3PayloadMaxBytes
          # end of generated
          AWS_ENDPOINT_URL: !Ref EndpointUrl
          # Your own program's variables go here.
          HANDLER_CONFIG: !Ref HandlerConfig

  PollerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: ["sts:AssumeRole"], Principal: {Service: [lambda.amazonaws.com]}}]
      ManagedPolicyArns: !If [HasExtraPolicies, !Split [",", !Ref ExtraPolicyArns], !Ref AWS::NoValue]
      Policies:
        - PolicyName: poller
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: ["logs:CreateLogStream", "logs:PutLogEvents"], Resource: [!GetAtt PollerLogs.Arn]}
              - !If
                - HasQueue
                - Effect: Allow
                  Action: ["sqs:GetQueueUrl", "sqs:GetQueueAttributes", "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:ChangeMessageVisibility"]
                  Resource: [!If [CreatesQueue, !GetAtt NewQueue.Arn, !Ref Queue]]
                - !Ref AWS::NoValue
              - !If
                - HasRouteQueues
                - Effect: Allow
                  Action: ["sqs:GetQueueUrl", "sqs:GetQueueAttributes", "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:ChangeMessageVisibility"]
                  Resource: !Split [",", !Ref RouteQueueArns]
                - !Ref AWS::NoValue
              - !If [HasDeadLetters, {Effect: Allow, Action: ["sqs:SendMessage"], Resource: [!If [NamesDeadLetters, !Ref DeadLetterQueueArn, !GetAtt NewDeadLetterQueue.Arn]]}, !Ref AWS::NoValue]
              - !If [HasRouteDeadLetters, {Effect: Allow, Action: ["sqs:SendMessage"], Resource: !Split [",", !Ref RouteDeadLetterQueueArns]}, !Ref AWS::NoValue]
              - !If [TargetsQueue, {Effect: Allow, Action: ["sqs:GetQueueUrl", "sqs:GetQueueAttributes", "sqs:SendMessage"], Resource: [!Ref Target]}, !Ref AWS::NoValue]
              - !If [HasRouteTargetQueues, {Effect: Allow, Action: ["sqs:GetQueueUrl", "sqs:GetQueueAttributes", "sqs:SendMessage"], Resource: !Split [",", !Ref RouteTargetQueueArns]}, !Ref AWS::NoValue]
              - !If [TargetsFunction, {Effect: Allow, Action: ["lambda:InvokeFunction"], Resource: [!Ref Target]}, !Ref AWS::NoValue]
              - !If [HasRouteTargetFunctions, {Effect: Allow, Action: ["lambda:InvokeFunction"], Resource: !Split [",", !Ref RouteTargetFunctionArns]}, !Ref AWS::NoValue]
              - !If
                - HasSecret
                - Effect: Allow
                  Action: ["secretsmanager:GetSecretValue"]
                  # Secrets Manager ends the ARN of a name with six random characters.
                  Resource: [!If [SecretIsArn, !Ref HttpSecret, !Sub "arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${HttpSecret}-??????"]]
                - !Ref AWS::NoValue
              - !If [HasEndpoints, {Effect: Allow, Action: ["secretsmanager:GetSecretValue"], Resource: [!Ref HttpEndpoints]}, !Ref AWS::NoValue]
              - !If [HasRouteSecrets, {Effect: Allow, Action: ["secretsmanager:GetSecretValue"], Resource: !Split [",", !Ref RouteSecretArns]}, !Ref AWS::NoValue]
              - !If
                - NamesLimitTable
                - Effect: Allow
                  Action: ["dynamodb:GetItem", "dynamodb:UpdateItem"]
                  Resource: [!If [LimitTableIsArn, !Ref LimitTable, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${LimitTable}"]]
                - !Ref AWS::NoValue
              - !If [CreatesLimitTable, {Effect: Allow, Action: ["dynamodb:GetItem", "dynamodb:UpdateItem"], Resource: [!GetAtt CreatedLimitTable.Arn]}, !Ref AWS::NoValue]
              - !If [HasRouteLimitTables, {Effect: Allow, Action: ["dynamodb:GetItem", "dynamodb:UpdateItem"], Resource: !Split [",", !Ref RouteLimitTableArns]}, !Ref AWS::NoValue]
              # A bucket's name is unique in its partition, and a !Join's delimiter cannot name that.
              - !If [ReadsPayloads, {Effect: Allow, Action: ["s3:GetObject"], Resource: !Split [",", !Join ["", ["arn:*:s3:::", !Join ["/*,arn:*:s3:::", !Split [",", !Ref S3PayloadBuckets]], "/*"]]]}, !Ref AWS::NoValue]
              # Without this, S3 answers for a missing object as for a denied one.
              - !If [ReadsPayloads, {Effect: Allow, Action: ["s3:ListBucket"], Resource: !Split [",", !Join ["", ["arn:*:s3:::", !Join [",arn:*:s3:::", !Split [",", !Ref S3PayloadBuckets]]]]]}, !Ref AWS::NoValue]
              - !If [CallsApis, {Effect: Allow, Action: ["execute-api:Invoke"], Resource: !Split [",", !Ref HttpApiArns]}, !Ref AWS::NoValue]
              - !If [CallsFunctionUrls, {Effect: Allow, Action: ["lambda:InvokeFunctionUrl"], Resource: !Split [",", !Ref HttpFunctionUrlArns]}, !Ref AWS::NoValue]
              - !If [CallsFunctionUrls, {Effect: Allow, Action: ["lambda:InvokeFunction"], Resource: !Split [",", !Ref HttpFunctionUrlArns], Condition: {Bool: {"lambda:InvokedViaFunctionUrl": "true"}}}, !Ref AWS::NoValue]
              - !If [PutsMetrics, {Effect: Allow, Action: ["cloudwatch:PutMetricData"], Resource: ["*"], Condition: {StringEquals: {"cloudwatch:namespace": !Ref MetricsNamespace}}}, !Ref AWS::NoValue]
              - !If
                - HasKeys
                - Effect: Allow
                  Action: !If [SendsMessages, ["kms:Decrypt", "kms:GenerateDataKey"], ["kms:Decrypt"]]
                  Resource: !Split [",", !Ref KmsKeyArns]
                  Condition: {StringLike: {"kms:ViaService": [sqs.*.amazonaws.com, secretsmanager.*.amazonaws.com, s3.*.amazonaws.com]}}
                - !Ref AWS::NoValue
              - !If
                - InVpc
                - Effect: Allow
                  Action: ["ec2:CreateNetworkInterface", "ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets", "ec2:DeleteNetworkInterface", "ec2:AssignPrivateIpAddresses", "ec2:UnassignPrivateIpAddresses"]
                  Resource: ["*"] # Lambda accepts nothing narrower.
                - !Ref AWS::NoValue
              # Your own program's statements go here.

  # Apart from the role, which must exist before the function that this names.
  ScaleOutPolicy:
    Type: AWS::IAM::Policy
    Condition: ScalesOut
    Properties:
      PolicyName: scale-out
      Roles: [!Ref PollerRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: ["lambda:InvokeFunction"], Resource: [!GetAtt PollerFunction.Arn, !Sub "${PollerFunction.Arn}:*"]}]

  PollerLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: !Sub /poller/${AWS::StackName}
      RetentionInDays: !Ref LogRetentionDays

  # The queues outlive the stack: they may hold the only copy of a message.
  NewQueue:
    Type: AWS::SQS::Queue
    Condition: CreatesQueue
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      FifoQueue: !If [CreatesFifo, true, !Ref AWS::NoValue]
      KmsMasterKeyId: !If [HasKeys, !Select [0, !Split [",", !Ref KmsKeyArns]], !Ref AWS::NoValue]
      VisibilityTimeout: !Ref NewQueueVisibilitySeconds
      # A standard message keeps its age when it is dead-lettered: 4 days here leave it 10 there.
      # RetryFor may need all 14, and the copy that it rejects starts a new age.
      MessageRetentionPeriod: !If [KeepsFourDays, 345600, 1209600]
      # Under RetryFor time gives a message up, and more receives only bring it back sooner.
      RedrivePolicy: !If [CreatesDeadLetters, {deadLetterTargetArn: !GetAtt NewDeadLetterQueue.Arn, maxReceiveCount: !If [NamesReceives, !Ref NewQueueMaxReceives, !If [HasRetryFor, 1000, 5]]}, !Ref AWS::NoValue]

  NewDeadLetterQueue:
    Type: AWS::SQS::Queue
    Condition: CreatesDeadLetters
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      FifoQueue: !If [CreatesFifo, true, !Ref AWS::NoValue]
      KmsMasterKeyId: !If [HasKeys, !Select [0, !Split [",", !Ref KmsKeyArns]], !Ref AWS::NoValue]
      MessageRetentionPeriod: 1209600

  # It holds only the shares of running processes, so it goes with the stack.
  CreatedLimitTable:
    Type: AWS::DynamoDB::Table
    Condition: CreatesLimitTable
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      TableName: !Ref NewLimitTable
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{AttributeName: id, AttributeType: S}]
      KeySchema: [{AttributeName: id, KeyType: HASH}]

  ErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarms
    # Lambda dates an error at its run's start, so look back over the longest Timeout.
    Properties: {
      AlarmDescription: "A run failed. The log names the setting, queue or permission.",
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue],
      Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref PollerFunction}],
      Statistic: Sum, ComparisonOperator: GreaterThanThreshold, Threshold: 0,
      Period: 300, EvaluationPeriods: 5, DatapointsToAlarm: 1, TreatMissingData: notBreaching}

  NoTicksAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: AlarmsOnTicks
    # Three intervals, or two days: periods under an hour may add up to one day at most.
    Properties: {
      AlarmDescription: "The function has missed several ticks, or is new and has had none yet.",
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue],
      Namespace: AWS/Lambda, MetricName: Invocations, Dimensions: [{Name: FunctionName, Value: !Ref PollerFunction}],
      Statistic: Sum, ComparisonOperator: LessThanThreshold, Threshold: 1,
      Period: !If [TicksRarely, 86400, 180], EvaluationPeriods: !If [TicksRarely, 2, !Ref ScheduleMinutes], TreatMissingData: breaching}

  # poller template copies the next four for each queue of a routes file.
  TargetUnavailableAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: AlarmsOnFailures
    Properties: {
      AlarmDescription: "The target is down or refuses every call. Messages wait in the queue; the log has the last error.",
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue],
      Namespace: !Ref MetricsNamespace, MetricName: TargetUnavailable, Dimensions: [{Name: QueueName, Value: !If [NamesQueue, !Select [5, !Split [":", !Ref Queue]], !GetAtt NewQueue.QueueName]}],
      Statistic: Sum, ComparisonOperator: GreaterThanThreshold, Threshold: 0,
      Period: 300, EvaluationPeriods: 1, TreatMissingData: notBreaching}

  FailedMessagesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: AlarmsOnFailures
    Properties: {
      AlarmDescription: "Messages failed. The log has each one's id and error.",
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue],
      Namespace: !Ref MetricsNamespace, MetricName: MessagesFailed, Dimensions: [{Name: QueueName, Value: !If [NamesQueue, !Select [5, !Split [":", !Ref Queue]], !GetAtt NewQueue.QueueName]}],
      Statistic: Sum, ComparisonOperator: GreaterThanThreshold, Threshold: 0,
      Period: 300, EvaluationPeriods: 1, TreatMissingData: notBreaching}

  OldestMessageAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: AlarmsOnQueue
    Properties: {
      AlarmDescription: "The queue is falling behind, or a FIFO group is stuck.",
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue],
      Namespace: AWS/SQS, MetricName: ApproximateAgeOfOldestMessage, Dimensions: [{Name: QueueName, Value: !If [NamesQueue, !Select [5, !Split [":", !Ref Queue]], !GetAtt NewQueue.QueueName]}],
      Statistic: Maximum, ComparisonOperator: GreaterThanThreshold, Threshold: !Ref AlarmOldestMessageSeconds,
      Period: 300, EvaluationPeriods: 1, TreatMissingData: notBreaching}

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: AlarmsOnDeadLetters
    Properties: {
      AlarmDescription: "The dead-letter queue holds messages.",
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue],
      Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible, Dimensions: [{Name: QueueName, Value: !If [NamesDeadLetters, !Select [5, !Split [":", !Ref DeadLetterQueueArn]], !GetAtt NewDeadLetterQueue.QueueName]}],
      Statistic: Maximum, ComparisonOperator: GreaterThanThreshold, Threshold: 0,
      Period: 300, EvaluationPeriods: 1, TreatMissingData: ignore}

  PollerDashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasDashboard
    Properties:
      # A search finds every queue in the namespace, so those of a routes file too.
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Requests saved", "region": "${AWS::Region}",
            "metrics": [[{"id": "saved", "expression": "SEARCH('{\"${MetricsNamespace}\",QueueName} MetricName=\"RequestsSaved\"', 'Sum', 300)"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "FIFO group latency, p99 (ms)", "region": "${AWS::Region}",
            "metrics": [[{"id": "latency", "expression": "SEARCH('{\"${MetricsNamespace}\",QueueName} MetricName=\"FifoGroupLatency\"', 'p99', 300)"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Messages failed", "region": "${AWS::Region}",
            "metrics": [[{"id": "failed", "expression": "SEARCH('{\"${MetricsNamespace}\",QueueName} MetricName=\"MessagesFailed\"', 'Sum', 300)"}]]}}
        ]}

Outputs:
  FunctionName: {Value: !Ref PollerFunction}
  RoleArn: {Value: !GetAtt PollerRole.Arn, Description: "For the policies of queues, keys and targets in other accounts."}
  LogGroupName: {Value: !Ref PollerLogs}
  QueueUrl: {Condition: CreatesQueue, Value: !Ref NewQueue}
  QueueArn: {Condition: CreatesQueue, Value: !GetAtt NewQueue.Arn}
  DeadLetterQueueUrl: {Condition: CreatesDeadLetters, Value: !Ref NewDeadLetterQueue}
  DeadLetterQueueArn: {Condition: CreatesDeadLetters, Value: !GetAtt NewDeadLetterQueue.Arn}
  LimitTableName: {Condition: CreatesLimitTable, Value: !Ref CreatedLimitTable, Description: "For LimitTable in other stacks, and POLLER_LIMIT_TABLE in services."}
  LimitTableArn: {Condition: CreatesLimitTable, Value: !GetAtt CreatedLimitTable.Arn, Description: "The same, from another region or account."}
# Copied by make generate. Edit the template.yaml at the root, not this.
