package web

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/rowstep/rowstep/internal/report/problem"
	"github.com/rowstep/rowstep/workflow"
)

type (
	deadLetterList struct {
		DeadLetters []workflow.DeadLetter `json:"dead_letters"`
		Next        string                `json:"next,omitempty"`
	}
	workerList struct {
		Workers []workflow.WorkerInfo `json:"workers"`
	}
	health struct {
		Status string `json:"status"`
	}
)

func findDeadLetters(req *request) (list deadLetterList, err error) {
	p := &req.params
	offset, limit := p.number("offset"), p.limit()
	opts := workflow.DeadLetterOptions{Importer: p.Get("importer")}
	opts.Tenant, err = req.tenantNamed(p.Get("tenant"))
	if err != nil || p.err != nil {
		return list, cmp.Or(err, p.err)
	}
	if id := p.Get("import"); id != "" {
		status, err := req.findImport(id)
		if err != nil {
			return list, err
		}
		opts.Import = status.ID
	}
	letters, more, err := take(req.viewableDeadLetters(opts), offset, limit)
	if more {
		list.Next = req.with("offset", strconv.Itoa(offset+limit))
	}
	list.DeadLetters = letters
	return list, err
}

// viewableDeadLetters yields those of the imports that the caller may see.
func (req *request) viewableDeadLetters(opts workflow.DeadLetterOptions) iter.Seq2[workflow.DeadLetter, error] {
	letters := req.client.DeadLetters(req.ctx, opts)
	if req.opts.Authorize == nil {
		return letters
	}
	return func(yield func(workflow.DeadLetter, error) bool) {
		viewable := map[string]bool{}
		for letter, err := range letters {
			if _, asked := viewable[letter.Import]; err == nil && !asked {
				var status *workflow.Status
				status, err = req.client.Status(req.ctx, letter.Import)
				viewable[letter.Import] = err == nil && req.may(accessTo(status, View))
			}
			if (err != nil || viewable[letter.Import]) && !yield(letter, err) {
				return
			}
		}
	}
}

func (req *request) authorizeWorkers() error {
	if req.tenant != "" {
		return problem.New(http.StatusForbidden, "workers serve all tenants, and are not shown to one")
	}
	return req.authorize(Access{Action: ViewWorkers})
}

func findWorkers(req *request) (workerList, error) {
	if err := req.authorizeWorkers(); err != nil {
		return workerList{}, err
	}
	workers, err := req.client.Workers(req.ctx)
	return workerList{orEmpty(workers)}, err
}

// healthTimeout makes a probe get an answer before it gives up itself.
const healthTimeout = 2 * time.Second

func getHealth(req *request) error {
	ctx, cancel := context.WithTimeout(req.ctx, healthTimeout)
	defer cancel()
	if err := req.client.Ping(ctx); err != nil {
		req.log(err)
		return storeDown()
	}
	return sendJSON(req, http.StatusOK, health{"ok"})
}
