package spec

import (
	"errors"
	"strings"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/httpstep"
	"github.com/rowstep/rowstep/internal/plan"
)

// notification is an entry of `notify`.
type notification struct {
	on      []importer.Event
	request httpstep.Request
}

func (to *notification) fields() fields {
	return fields{
		"on": list(func(n *node) error {
			var event plan.Event
			err := choice(&event, plan.Events...)(n)
			to.on = append(to.on, importer.Event(event))
			return err
		}),
		"http": func(n *node) error {
			if err := requestFields(&to.request).read(n); err != nil {
				return err
			}
			return n.require("http", "url")
		},
	}
}

// readNotify adds a notifier whose mistakes have their place in the file.
func (f *file) readNotify(n *node) error {
	var entry notification
	if err := entry.fields().read(n); err != nil {
		return err
	}
	bind := plan.BinderOf(httpstep.Notify(nil, entry.request, entry.on...))
	f.config.Notify = append(f.config.Notify, importer.Notifier(plan.NewAction(func(p *plan.Plan, s *plan.Step) error {
		err := bind(p, s)
		if declared, ok := errors.AsType[*plan.DeclarationError](err); ok {
			at := n.descend(strings.TrimPrefix(declared.Setting, "notify.")).pinpoint(declared.Err)
			return &placedError{at, declared}
		}
		return err
	})))
	return n.require("a notification", "http")
}
