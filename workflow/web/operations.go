package web

import (
	"cmp"
	"context"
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
	opts, offset, limit := workflow.DeadLetterOptions{Importer: p.Get("importer")}, p.number("offset"), p.limit()
	if opts.Tenant, err = req.tenantNamed(p.Get("tenant")); err != nil || p.err != nil {
		return list, cmp.Or(err, p.err)
	}
	if id := p.Get("import"); id != "" {
		status, err := req.findImport(id)
		if err != nil {
			return list, err
		}
		opts.Import = status.ID
	}
	letters, more, err := take(req.client.DeadLetters(req.ctx, opts), offset, limit)
	if more {
		list.Next = req.with("offset", strconv.Itoa(offset+limit))
	}
	list.DeadLetters = letters
	return list, err
}

func findWorkers(req *request) (workerList, error) {
	if req.tenant != "" {
		return workerList{}, problem.New(http.StatusForbidden, "workers serve all tenants, and are not shown to one")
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
