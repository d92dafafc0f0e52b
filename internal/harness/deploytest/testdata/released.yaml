# The released parameters. Stacks and samconfig.toml files depend on them.
Queue: {Type: String, Default: "", AllowedPattern: "(arn:[a-z-]+:sqs:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_.-]+)?"}
DeadLetterQueueArn: {Type: String, Default: "", AllowedPattern: "(arn:[a-z-]+:sqs:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_.-]+)?"}
NewQueueType: {Type: String, Default: standard, AllowedValues: [standard, fifo]}
NewQueueMaxReceives: {Type: String, Default: "5", AllowedPattern: "[1-9][0-9]{0,2}|1000|unlimited"}
NewQueueVisibilitySeconds: {Type: Number, Default: 60, MinValue: 1, MaxValue: 43200}
Target: {Type: String, Default: "", AllowedPattern: "(?!https://sqs[.-]).*"}
Config: {Type: String, Default: ""}
RouteQueueArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+(,arn:[^, ]+)*)?"}
RouteDeadLetterQueueArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+(,arn:[^, ]+)*)?"}
RouteTargetQueueArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+(,arn:[^, ]+)*)?"}
RouteTargetFunctionArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+(,arn:[^, ]+)*)?"}
RouteSecretArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+(,arn:[^, ]+)*)?"}
ScheduleMinutes: {Type: String, Default: "1", AllowedValues: ["1", "2", "3", "5", "10", "15", "30", "60", "120", "360", "720", "1440"]}
ScheduleState: {Type: String, Default: ENABLED, AllowedValues: [ENABLED, DISABLED]}
Timeout: {Type: Number, Default: 55, AllowedValues: [3, 5, 10, 15, 20, 30, 45, 55, 115, 175, 295, 595, 895]}
Program: {Type: String, Default: cmd/poller, MinLength: 1}
Architecture: {Type: String, Default: arm64, AllowedValues: [arm64, x86_64]}
MemorySize: {Type: Number, Default: 256, MinValue: 128, MaxValue: 10240}
ReservedConcurrency: {Type: String, Default: "", AllowedPattern: "([1-9][0-9]*)?"}
HandlerConfig: {Type: String, Default: "", NoEcho: true}
ExtraPolicyArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+(,arn:[^, ]+)*)?"}
KmsKeyArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+:key/[^, ]+(,arn:[^, ]+:key/[^, ]+)*)?"}
SubnetIds: {Type: String, Default: "", AllowedPattern: "(subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*)?"}
SecurityGroupIds: {Type: String, Default: "", AllowedPattern: "(sg-[0-9a-f]+(,sg-[0-9a-f]+)*)?"}
EndpointUrl: {Type: String, Default: ""}
LogRetentionDays: {Type: Number, Default: 30, AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]}
Alarms: {Type: String, Default: "false", AllowedValues: ["true", "false"]}
AlarmTopicArn: {Type: String, Default: "", AllowedPattern: "(arn:[a-z-]+:sns:.+)?"}
AlarmOldestMessageSeconds: {Type: Number, Default: 3600, MinValue: 1}
Dashboard: {Type: String, Default: "false", AllowedValues: ["true", "false"]}
Concurrency: {Type: String, Default: ""}
RateLimit: {Type: String, Default: ""}
ActiveHours: {Type: String, Default: ""}
RunMaxMessages: {Type: String, Default: ""}
RunMaxDuration: {Type: String, Default: ""}
HandlerTimeout: {Type: String, Default: ""}
RetryDelay: {Type: String, Default: ""}
UnwrapSns: {Type: String, Default: ""}
BatchSize: {Type: String, Default: ""}
ParallelCycles: {Type: String, Default: ""}
DeleteMode: {Type: String, Default: ""}
Linger: {Type: String, Default: ""}
WaitTime: {Type: String, Default: ""}
IdleTimeout: {Type: String, Default: ""}
HttpMethod: {Type: String, Default: ""}
HttpContentType: {Type: String, Default: ""}
HttpHeaders: {Type: String, Default: "", NoEcho: true}
HttpSecret: {Type: String, Default: ""}
HttpSigv4: {Type: String, Default: "", AllowedValues: ["", lambda, execute-api]}
HttpApiArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+(,arn:[^, ]+)*)?"}
HttpFunctionUrlArns: {Type: String, Default: "", AllowedPattern: "(arn:[^, ]+(,arn:[^, ]+)*)?"}
HttpWorkerHeaders: {Type: String, Default: ""}
HttpSuccessStatuses: {Type: String, Default: ""}
HttpUnavailableStatuses: {Type: String, Default: ""}
HttpPermanentStatuses: {Type: String, Default: ""}
SqsMaxMoves: {Type: String, Default: ""}
FlushMargin: {Type: String, Default: ""}
MaxInvocations: {Type: Number, Default: 1, MinValue: 1}
Metrics: {Type: String, Default: cloudwatch, AllowedValues: [cloudwatch, emf, "off"]}
MetricsNamespace: {Type: String, Default: SQSPoller, AllowedPattern: "[A-Za-z0-9._/#:-]{1,255}"}
MetricsDetailed: {Type: String, Default: ""}
LogLevel: {Type: String, Default: ""}
