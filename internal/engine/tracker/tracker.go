// Package tracker is the truth about every import: its keys in Redis, and the
// scripts that change them. It knows nothing of asynq; it only says which tasks
// the caller must enqueue. The scripts in lua/ each state their contract.
package tracker

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
)

// format is the version of an import's keys. lib.lua has it too.
const format = 1

// What a script can answer besides success.
var (
	ErrGone       = errors.New("no such import")
	ErrLost       = errors.New("the lease was lost")
	ErrRefused    = errors.New("the item is not free")
	ErrDeleted    = errors.New("the import is being deleted")
	ErrIncomplete = errors.New("Redis lost a part of the upload") //nolint:staticcheck // a proper name
)

// A ConflictError says that the import's state forbids an action.
type ConflictError struct{ State string }

func (e *ConflictError) Error() string { return "the import is " + e.State }

// Tracker reads and changes imports. It is safe for concurrent use.
type Tracker struct {
	rdb   redis.UniversalClient
	specs *lru.Cache[string, *Spec]
}

// New returns a tracker on the caller's client.
func New(rdb redis.UniversalClient) *Tracker {
	specs, _ := lru.New[string, *Spec](1024) // fails only for a size under 1
	return &Tracker{rdb, specs}
}

// Effects is what the caller must do after a script. If it cannot, the
// reconciler will.
type Effects struct {
	Tasks []Task
	// Owned means that tasks go to the import's private queue.
	Owned bool
	// Wake, unless zero, is how soon the import wants a Tick.
	Wake time.Duration
}

// A Task is one delivery of an item.
type Task struct {
	Key      string
	Delivery int
}

// The parts of an import, in the order of KEYS in lib.lua.
var parts = [...]string{"import", "counts", "items", "claims", "out", "waiting", "todo", "outcomes", "pages", "samples"}

func key(id, part string) string { return "rowstep:{" + id + "}:" + part }

func keys(id string) []string {
	all := make([]string, len(parts))
	for i, part := range parts {
		all[i] = key(id, part)
	}
	return all
}

//go:embed lua/*.lua
var sources embed.FS

func source(name string) string {
	text, err := sources.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err)
	}
	return string(text)
}

func script(name string) *redis.Script { return redis.NewScript(source(name)) }

// importScript has every operation on one import. They share most of their code,
// which the embedded store would otherwise compile once for each at every start.
var importScript = func() *redis.Script {
	text := source("lib") + source("payload") + source("advance")
	for _, op := range []string{"claim", "commit", "renew", "status", "tick", "open", "finish", "release", "seal", "control", "amend"} {
		text += "if ARGV[1] == '" + op + "' then\n" + source(op) + "end\n"
	}
	return redis.NewScript(text)
}()

// run calls an operation of importScript, and returns the values of its reply.
// args is the JSON object that the operation's file describes.
func run[A any](ctx context.Context, t *Tracker, op, id string, args A, segments ...outcome.Segment) ([]string, Effects, error) {
	encoded, err := json.Marshal(args)
	if err != nil {
		return nil, Effects{}, err
	}
	argv := append(make([]any, 0, 2+2*len(segments)), op, encoded)
	for _, segment := range segments {
		argv = append(argv, segment.Page, segment.Data)
	}
	reply, err := importScript.Run(ctx, t.rdb, keys(id), argv...).Slice()
	if err != nil {
		return nil, Effects{}, err
	}
	var values []string
	var effects Effects
	if len(reply) == 5 {
		wake, _ := reply[1].(int64)
		effects = Effects{Tasks: parseTasks(texts(reply[3])), Owned: reply[2] == int64(1), Wake: time.Duration(wake) * time.Millisecond}
		values = texts(reply[4])
	}
	code, _ := reply[0].(string)
	return values, effects, replyError(code, values)
}

func replyError(code string, values []string) error {
	switch code {
	case "ok":
		return nil
	case "gone":
		return ErrGone
	case "lost":
		return ErrLost
	case "stop":
		return errStop
	case "refused":
		return ErrRefused
	case "deleted":
		return ErrDeleted
	case "incomplete":
		return ErrIncomplete
	case "conflict":
		return &ConflictError{values[0]}
	case "newer":
		return fmt.Errorf("the import was %w", record.ErrNewerFormat)
	}
	return fmt.Errorf("unexpected reply %q from the tracker", code)
}

// texts returns a list in a reply; what is not text in it is "".
func texts(reply any) []string {
	list, _ := reply.([]any)
	values := make([]string, len(list))
	for i, value := range list {
		values[i], _ = value.(string)
	}
	return values
}

func parseTasks(pairs []string) []Task {
	var all []Task
	for i := 0; i+1 < len(pairs); i += 2 {
		all = append(all, Task{pairs[i], number(pairs[i+1])})
	}
	return all
}

// number reads a number that a script wrote.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// moment reads a time that a script wrote; 0 is the zero time.
func moment(millis string) time.Time {
	if n, _ := strconv.ParseInt(millis, 10, 64); n != 0 {
		return time.UnixMilli(n).UTC()
	}
	return time.Time{}
}

// millis is a duration that scripts get in milliseconds.
type millis time.Duration

func (d millis) MarshalJSON() ([]byte, error) {
	return strconv.AppendInt(nil, (time.Duration(d) + time.Millisecond - 1).Milliseconds(), 10), nil
}
