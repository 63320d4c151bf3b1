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
const format = 2

// What a script can answer besides success.
var (
	ErrGone       = errors.New("no such import")
	ErrLost       = errors.New("the lease was lost")
	ErrRefused    = errors.New("the item is not free")
	ErrDeleted    = errors.New("the import is being deleted")
	ErrIncomplete = errors.New("Redis lost a part of the upload") //nolint:staticcheck // a proper name
	// ErrDamaged says that the store has lost a part of an import.
	ErrDamaged = errors.New("the import is damaged")
	// ErrEvicted is the ErrDamaged of an import some of whose keys have gone.
	ErrEvicted = fmt.Errorf("%w: Redis has lost a part of it, as when its maxmemory-policy evicts keys", ErrDamaged)
)

// A ConflictError says that the import's state forbids an action.
type ConflictError struct{ State string }

func (e *ConflictError) Error() string { return "the import is " + e.State }

// Tracker reads and changes imports. It is safe for concurrent use.
type Tracker struct {
	Index
	rdb    redis.UniversalClient
	keeper Keeper // nil unless rdb is one
	specs  *lru.Cache[string, *Spec]
}

// New returns a tracker on the caller's client.
func New(rdb redis.UniversalClient) *Tracker {
	specs, _ := lru.New[string, *Spec](1024) // fails only for a size under 1
	if keeper, ok := rdb.(Keeper); ok {
		return &Tracker{Index: keeper, rdb: rdb, keeper: keeper, specs: specs}
	}
	return &Tracker{Index: redisIndex{rdb}, rdb: rdb, specs: specs}
}

// Effects is what the caller must do after a script. If it cannot, the
// reconciler will.
type Effects struct {
	Tasks []Task
	// Owned means that tasks go to the import's private queue.
	Owned bool
	// Wake, unless zero, is how soon the import wants a Tick.
	Wake time.Duration
	// Line says what to do about the import's place in its line, which has that Ticket.
	Line   LineNews
	Ticket int
}

// LineNews is a change in an import's standing in its line.
type LineNews string

// The news, if there is any.
const (
	WantsTurn LineNews = "wants"
	LeftLine  LineNews = "left"
)

// A Task is one delivery of an item.
type Task struct {
	Key      string
	Delivery int
}

// The parts of an import, in the order of KEYS in lib.lua.
var parts = [...]string{
	"import", "counts", "items", "claims", "out", "waiting", "todo", "outcomes", "pages", "samples", "outbox",
}

func key(id, part string) string { return "rowstep:{" + id + "}:" + part }

// Keys returns all the keys that an import may have.
func Keys(id string) []string {
	all := make([]string, len(parts))
	for i, part := range parts {
		all[i] = key(id, part)
	}
	return all
}

//go:embed lua/*.lua
var luaFiles embed.FS

func luaFile(name string) string {
	text, err := luaFiles.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err)
	}
	return string(text)
}

func script(name string) *redis.Script { return redis.NewScript(luaFile(name)) }

// importScript has every operation on one import. They share most of their code,
// which the embedded store would otherwise compile once for each at every start.
var importScript = func() *redis.Script {
	var text string
	for _, shared := range []string{"lib", "payload", "describe", "outbox", "line", "advance"} {
		text += luaFile(shared)
	}
	for _, op := range []string{
		"claim", "commit", "renew", "status", "tick", "open", "finish", "release", "seal", "control", "amend",
		"admit", "outdate", "told", "requeue", "interrupt", "standing",
	} {
		text += "if ARGV[1] == '" + op + "' then\n" + luaFile(op) + "end\n"
	}
	return redis.NewScript(text)
}()

// run calls an operation of importScript, and returns the values of its reply.
// args is the JSON object that the operation's file describes.
func run[A any](
	ctx context.Context, t *Tracker, id string, change Change, args A, segments ...outcome.Segment,
) ([]string, Effects, error) {
	encoded, err := json.Marshal(args)
	if err != nil {
		return nil, Effects{}, err
	}
	argv := append(make([]any, 0, 2+2*len(segments)), change.Op, encoded)
	for _, segment := range segments {
		argv = append(argv, segment.Page, segment.Data)
	}
	var reply []any
	call := func() (err error) {
		reply, err = importScript.Run(ctx, t.rdb, Keys(id), argv...).Slice()
		return err
	}
	if readOnly := change.Op == "status" || change.Op == "standing"; t.keeper == nil || readOnly {
		err = call()
	} else {
		err = t.keeper.Change(ctx, id, change, call)
	}
	if err != nil {
		return nil, Effects{}, err
	}
	return parseReply(reply)
}

// parseReply reads what reply() in lib.lua returns, or a bare code.
func parseReply(reply []any) ([]string, Effects, error) {
	if len(reply) == 0 {
		return nil, Effects{}, errors.New("no reply from the tracker")
	}
	code, _ := reply[0].(string)
	if len(reply) < 7 {
		return nil, Effects{}, replyError(code, nil)
	}
	wake, _ := reply[1].(int64)
	news, _ := reply[5].(string)
	ticket, _ := reply[6].(int64)
	values := texts(reply[4])
	return values, Effects{
		Wake: time.Duration(wake) * time.Millisecond, Owned: reply[2] == int64(1), Tasks: parseTasks(texts(reply[3])),
		Line: LineNews(news), Ticket: int(ticket),
	}, replyError(code, values)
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

// instant is a time that a script wrote in JSON, in milliseconds; 0 is the zero time.
type instant struct{ time.Time }

func (i *instant) UnmarshalJSON(text []byte) error {
	ms, err := strconv.ParseFloat(string(text), 64)
	if ms != 0 {
		i.Time = time.UnixMilli(int64(ms)).UTC()
	}
	return err
}
