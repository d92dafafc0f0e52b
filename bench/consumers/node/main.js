// @ts-check
// Consumes with sqs-consumer and a batch handler. It runs until it is killed.
import http from "node:http";
import { parseArgs } from "node:util";
import { SQSClient } from "@aws-sdk/client-sqs";
import { Consumer } from "sqs-consumer";

/** @typedef {import("@aws-sdk/client-sqs").Message} Message */

const { values: flags } = parseArgs({
  options: {
    queue: { type: "string", default: "" },
    target: { type: "string", default: "" },
    slots: { type: "string", default: "10" },
    loops: { type: "string", default: "1" },
  },
});

const agent = new http.Agent({ keepAlive: true });
const target = flags.target ? new URL(flags.target) : undefined;

// The consumers share the slots.
let freeSlots = Number(flags.slots);
/** @type {Array<(value: void) => void>} */
const waiting = [];

/**
 * Without a target, handling takes no time.
 * @param {Message} message
 * @returns {Promise<void>}
 */
function handle(message) {
  if (!target) return Promise.resolve();
  return new Promise((resolve, reject) => {
    const options = { method: "POST", agent, headers: { "Content-Type": "application/json" } };
    const request = http.request(target, options, (response) => {
      if (response.statusCode !== 200) reject(new Error(`the handler answered ${response.statusCode}`));
      response.on("end", resolve).resume();
    });
    request.on("error", reject).end(message.Body);
  });
}

/**
 * @param {Message[]} messages
 * @returns {Promise<void>}
 */
async function handleInOrder(messages) {
  if (freeSlots > 0) freeSlots--;
  else await new Promise((resolve) => waiting.push(resolve));
  for (const message of messages) await handle(message);
  const next = waiting.shift();
  if (next) next();
  else freeSlots++;
}

/**
 * @param {Message[]} messages
 * @returns {Promise<Message[]>} the messages to delete
 */
async function handleMessageBatch(messages) {
  /** @type {Map<string | undefined, Message[]>} */
  const groups = new Map();
  for (const message of messages) {
    const key = message.Attributes?.MessageGroupId ?? message.MessageId;
    const group = groups.get(key);
    if (group) group.push(message);
    else groups.set(key, [message]);
  }
  await Promise.all(Array.from(groups.values(), handleInOrder));
  return messages;
}

const sqs = new SQSClient({
  endpoint: process.env.AWS_ENDPOINT_URL,
  useQueueUrlAsEndpoint: false,
  requestHandler: { httpAgent: new http.Agent({ keepAlive: true }) },
});

for (let i = 0; i < Number(flags.loops); i++) {
  const consumer = Consumer.create({
    sqs,
    queueUrl: flags.queue,
    batchSize: 10,
    messageAttributeNames: ["All"],
    messageSystemAttributeNames: ["All"],
    suppressFifoWarning: true,
    handleMessageBatch,
  });
  consumer.on("error", (error) => {
    console.error(error.message);
    process.exit(1);
  });
  consumer.start();
}
