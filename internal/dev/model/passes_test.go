package model

import (
	"cmp"
	"slices"
)

// A world is the model: the tables, and the imports so far.
type world struct {
	tables
	uploads []*upload
	lastRun *upload         // the one that had the newest forward pass
	refused map[string]bool // the SKUs that the shop does not take for now
}

// An upload is an import in the model.
type upload struct {
	*world
	*sheet
	name, id string
	state    string
	reverted bool // a revert has been asked for

	built         map[*record]*product
	createdBrands []*brand
	retired       []*product
	hasRetired    bool
	// actuallyFailed settles the few cases in which rowstep may choose.
	actuallyFailed func(*record) bool
}

// parentOf returns the record of the file that r names, if there is one.
func (u *upload) parentOf(r *record) *record {
	for _, other := range u.records {
		if other.sku == r.value("parent") && other.state != "excluded" && other.sku != r.sku {
			return other
		}
	}
	return nil
}

func (u *upload) depth(r *record) int {
	if parent := u.parentOf(r); parent != nil {
		return u.depth(parent) + 1
	}
	return 0
}

func (u *upload) parentsFirst() []*record {
	return slices.SortedStableFunc(slices.Values(u.records), func(a, b *record) int {
		return cmp.Compare(u.depth(a), u.depth(b))
	})
}

func (r *record) stopped() bool {
	return r.state == "failed" || r.state == "blocked" || r.state == "dead"
}

func (u *upload) later() []*upload { return u.uploads[slices.Index(u.uploads, u)+1:] }

// superseded reports whether a later import has written the record's key, and not taken that back.
func (u *upload) superseded(r *record) bool {
	return slices.ContainsFunc(u.later(), func(later *upload) bool {
		return slices.ContainsFunc(later.records, func(other *record) bool {
			return other.sku == r.sku && len(other.undo) > 0
		})
	})
}

// undoIsSuperseded is superseded for a revert, in which only changes count.
func (u *upload) undoIsSuperseded(r *record, step string) bool {
	return slices.Contains(r.changed, step) && slices.ContainsFunc(u.later(), func(later *upload) bool {
		return slices.ContainsFunc(later.records, func(other *record) bool {
			stays := func(step string) bool { return other.undo[step] != nil }
			return other.sku == r.sku && slices.ContainsFunc(other.changed, stays)
		})
	})
}

// retiredLater reports whether the latest import that has retired what its file lacks, lacks the record's key.
func (u *upload) retiredLater(r *record) bool {
	for _, later := range slices.Backward(u.later()) {
		if later.hasRetired && !later.reverted {
			return !slices.ContainsFunc(later.records, func(other *record) bool { return other.sku == r.sku })
		}
	}
	return false
}

// run takes the pending records through the steps, up to the one at which it is canceled, if any.
func (u *upload) run(canceledAt string) {
	u.lastRun = u
	for i, step := range u.steps() {
		for _, r := range u.parentsFirst() {
			if parent := u.parentOf(r); r.state == "pending" && r.next <= i && parent != nil && parent.stopped() {
				r.state = "blocked"
			}
		}
		switch {
		case step == canceledAt:
			u.state = "canceled"
			return
		case step == retire && !u.retireMissing():
			u.state = "failed"
			return
		case step == refresh && u.hasValidRow():
			u.writeLog("*")
		case step != retire && step != refresh:
			u.runStep(i, step)
		}
	}
	for _, r := range u.records {
		if r.state == "pending" {
			r.state = "succeeded"
		}
	}
	u.state = "completed"
}

func (u *upload) hasValidRow() bool {
	return slices.ContainsFunc(u.records, func(r *record) bool { return !r.invalid && r.state != "excluded" })
}

func (u *upload) runStep(i int, step string) {
	for _, r := range u.parentsFirst() {
		if r.state != "pending" || r.next != i {
			continue
		}
		parent := u.parentOf(r)
		switch {
		case step == build && parent != nil && parent.stopped():
			r.state = "blocked"
		case u.superseded(r), u.retiredLater(r), step == publish && u.refused[r.sku] && u.bulk:
			r.state = "failed"
		case step == publish && u.refused[r.sku]:
			r.state = "dead"
		default:
			u.settle(r, step)
		}
	}
}

func (u *upload) settle(r *record, step string) {
	undo, before := nothingToUndo, u.lines()
	switch step {
	case build:
		undo = u.build(r)
		u.built[r] = u.products[r.sku]
	case tagging:
		undo = u.syncTags(r, u.built[r])
	case sizing:
		undo = u.syncSizes(r, u.built[r])
	case logging:
		undo = u.writeLog(r.sku)
	}
	if undo == nil {
		r.state = "failed"
		return
	}
	if step == publish || !slices.Equal(before, u.lines()) {
		r.changed = append(r.changed, step)
	}
	r.undo[step] = undo
	r.next++
}

// retireMissing reports whether the guard lets it.
func (u *upload) retireMissing() bool {
	named := map[string]bool{}
	for _, file := range append([]*upload{u}, u.later()...) {
		for _, r := range file.records {
			named[r.sku] = named[r.sku] || file == u || !file.reverted
		}
	}
	var missing []*product
	for sku, p := range u.products {
		if !named[sku] && p.active == 1 {
			missing = append(missing, p)
		}
	}
	noRows := !slices.ContainsFunc(u.records, func(r *record) bool { return r.state != "excluded" })
	if len(missing) > mostRetired || noRows {
		return false
	}
	for _, p := range missing {
		p.active = 0
	}
	u.retired = append(u.retired, missing...)
	u.hasRetired = true
	return true
}

// reopen makes the records in those states pending again, as a retry or a requeue does.
func (u *upload) reopen(states ...string) {
	for _, r := range u.records {
		if !r.invalid && slices.Contains(states, r.state) {
			r.state = "pending"
		}
	}
}

// revert undoes the steps, last first and deepest first.
func (u *upload) revert() {
	u.reverted = true
	u.state = "reverted"
	delete(u.log, [2]string{u.name, "*"})
	for _, p := range u.retired {
		p.active = 1
	}
	u.retired = nil
	stuck := map[*record]bool{}
	for _, step := range slices.Backward(u.steps()) {
		for _, r := range slices.Backward(u.parentsFirst()) {
			switch undo := r.undo[step]; {
			case undo == nil || stuck[r]:
			case !u.undoIsSuperseded(r, step) && undo():
				delete(r.undo, step)
				r.state = "reverted"
			default:
				stuck[r] = true
				r.state = "failed"
			}
		}
	}
	u.createdBrands = slices.DeleteFunc(u.createdBrands, func(b *brand) bool {
		if u.inUse(b) {
			return false
		}
		delete(u.brands, b.name)
		return true
	})
}
