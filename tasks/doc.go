// Package tasks is rowstep's wire format, for tools that look into its queues.
// Running imports takes only package workflow.
//
// Work travels in items. An item's payload lies in its import's items table
// under a [Key] from when it is enqueued until it ends. The asynq task that
// wakes a worker has the type [Kind.TaskType], is on the queue [Queue], and
// carries that key and nothing else.
//
// The key's [JobID] tells the payload's format. A bare ULID is version 0, whose
// payload is the [Body] alone. A digit before the ULID is the version of an
// [Envelope] around the body. [Decode] reads both.
//
// A worker leaves a version that it does not know to a newer worker, so upgrade
// the workers before the programs that upload.
package tasks
