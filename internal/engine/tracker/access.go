package tracker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/internal/record"
)

// ErrNoAccess says that the Redis user's ACL lacks something that rowstep needs.
var ErrNoAccess = errors.New("the Redis user lacks a right that rowstep needs")

// ErrFull says that Redis takes no more data.
var ErrFull = errors.New("the Redis is at its maxmemory; raise that, or delete finished imports")

// IsFull reports whether err is the refusal of a command, also in a script, for want of memory.
func IsFull(err error) bool {
	_, answered := errors.AsType[redis.Error](err)
	return answered && strings.Contains(err.Error(), "OOM ")
}

var accessScript = script("access")

// CheckAccess returns an ErrNoAccess, which names what was refused, if the user may not
// do all that imports take. Other errors are those of any call.
func (t *Tracker) CheckAccess(ctx context.Context) error {
	for _, probe := range []string{key("index", "probe"), "asynq:{rowstep:}:probe"} {
		refusal, err := accessScript.Run(ctx, t.rdb, []string{probe}).Text()
		if redis.IsPermissionError(err) {
			refusal = "the key " + probe + ": " + err.Error()
		} else if err != nil {
			return err
		}
		if refusal != "" {
			return fmt.Errorf("%w: %s", ErrNoAccess, refusal)
		}
	}
	return nil
}

// Transient reports whether a call that failed with err may succeed when it is merely
// repeated. Any trouble with the connection may pass.
func Transient(err error) bool {
	if errors.Is(err, redis.ErrClosed) || errors.Is(err, record.ErrNewerFormat) || errors.Is(err, ErrDamaged) {
		return false
	}
	if _, answered := errors.AsType[redis.Error](err); !answered {
		return true
	}
	passing := []string{
		"LOADING", "BUSY", "READONLY", "MASTERDOWN", "CLUSTERDOWN", "TRYAGAIN", "NOREPLICAS", "MISCONF", "OOM",
		"MOVED", "ASK", "NOSCRIPT", "max number of clients",
	}
	// Before version 7, Redis wraps the error of a command in that of its script.
	return slices.ContainsFunc(passing, func(word string) bool { return strings.Contains(err.Error(), word) })
}
