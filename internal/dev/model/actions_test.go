package model

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
)

// This file says what each action does to the tables for one record. An action returns
// its undo, or nil if the record fails, in which case it has changed nothing. An undo
// reports whether it could be done, and likewise changes nothing otherwise.

func nothingToUndo() bool { return true }

// build is the upsert, and the sync of the tags if that is in the same step.
func (u *upload) build(r *record) (undo func() bool) {
	stored := u.products[r.sku]
	p := cmp.Or(stored, newProduct(r.sku))
	before := p.fields
	after, ok := u.fieldsFor(r, p, stored == nil)
	if !ok || stored == nil && !u.create || u.tags && u.tagsInBuild && !u.canSyncTags(r, p) {
		return nil
	}
	if after.brand != nil && after.brand != before.brand && u.brands[after.brand.name] == nil {
		u.brands[after.brand.name] = after.brand
		u.createdBrands = append(u.createdBrands, after.brand)
	}
	p.fields = after
	u.products[r.sku] = p
	r.created = stored == nil
	undoTags := nothingToUndo
	if u.tags && u.tagsInBuild {
		undoTags = u.syncTags(r, p)
	}
	return func() bool {
		tags := maps.Clone(p.tags)
		if undoTags() && u.undoUpsert(r, p, before, after) {
			return true
		}
		p.tags = tags
		return false
	}
}

// fieldsFor returns what the product is to hold.
func (u *upload) fieldsFor(r *record, p *product, isNew bool) (_ fields, ok bool) {
	if !isNew && !u.update {
		return p.fields, true
	}
	f := p.fields
	f.active = 1
	f.name = cmp.Or(r.value("name"), f.name, when(isNew && u.defaultName, "unnamed"))
	if r.value("price") != "" || u.clearPrice && u.has("price") {
		f.price = r.value("price")
	}
	if stock, err := strconv.Atoi(r.value("stock")); err == nil && u.addStock {
		f.stock += stock
	} else if err == nil {
		f.stock = stock
	}
	if name := r.value("brand"); name != "" {
		if u.brands[name] == nil && !u.createBrands {
			return f, false
		}
		f.brand = cmp.Or(u.brands[name], &brand{name})
	}
	switch sku := r.value("parent"); {
	case sku == r.sku:
		f.parent = p
	case sku != "" && u.products[sku] == nil:
		return f, false
	case sku != "":
		f.parent = u.products[sku]
	}
	return f, f.price != "-1"
}

func (u *upload) undoUpsert(r *record, p *product, before, after fields) bool {
	switch {
	case before == after && !r.created:
		return true
	case !u.stored(p):
		return r.created && u.products[p.sku] == nil
	case r.created && u.addStock && u.has("stock") && p.stock != after.stock:
		return p.subtractIfOnlyStockDiffers(after)
	case r.created:
		if p.fields != after || u.referredTo(p) {
			return false
		}
		delete(u.products, p.sku)
		return true
	}
	restored, ok := p.fields, true
	takeBack(&restored.name, before.name, after.name, &ok)
	takeBack(&restored.price, before.price, after.price, &ok)
	takeBack(&restored.active, before.active, after.active, &ok)
	takeBack(&restored.brand, before.brand, after.brand, &ok)
	takeBack(&restored.parent, before.parent, after.parent, &ok)
	if u.addStock {
		restored.stock -= after.stock - before.stock
	} else {
		takeBack(&restored.stock, before.stock, after.stock, &ok)
	}
	brandGone := restored.brand != nil && u.brands[restored.brand.name] != restored.brand
	parentGone := restored.parent != nil && !u.stored(restored.parent)
	if !ok || brandGone || parentGone {
		return false
	}
	// Where only a column that the import left as it was has changed since, either answer loses nothing.
	if p.fields != after && u.actuallyFailed(r) {
		return false
	}
	p.fields = restored
	return true
}

// subtractIfOnlyStockDiffers keeps a created product for the stock that others have added.
func (p *product) subtractIfOnlyStockDiffers(created fields) bool {
	added := created.stock
	created.stock = p.stock
	if p.fields != created {
		return false
	}
	p.stock -= added
	return true
}

// takeBack restores a column that the import changed, unless someone has changed it since.
func takeBack[T comparable](now *T, before, after T, ok *bool) {
	if before == after {
		return
	}
	if *now != after {
		*ok = false
	}
	*now = before
}

func (r *record) labels() map[string]string {
	labels := map[string]string{}
	for label := range strings.FieldsFuncSeq(r.value("tags"), func(c rune) bool { return c == ',' }) {
		labels[label] = ""
	}
	return labels
}

// losesVotes reports whether leaving the product with these tags would delete a vote.
func (p *product) losesVotes(tags map[string]string) bool {
	for label := range p.votes {
		if _, stays := tags[label]; !stays {
			return true
		}
	}
	return false
}

func (u *upload) canSyncTags(r *record, p *product) bool {
	return !u.has("tags") || !p.losesVotes(r.labels())
}

func (u *upload) syncTags(r *record, p *product) (undo func() bool) {
	switch {
	case !u.has("tags"):
		return nothingToUndo
	case !u.canSyncTags(r, p):
		return nil
	}
	tags := r.labels()
	for label := range tags {
		tags[label] = p.tags[label]
	}
	before := p.tags
	return u.replace(p, &p.tags, tags, func() bool { return !p.losesVotes(before) })
}

func (u *upload) syncSizes(r *record, p *product) (undo func() bool) {
	return u.replace(p, &p.sizes, maps.Clone(r.sizes), nothingToUndo)
}

// replace leaves a parent with exactly these children.
func (u *upload) replace(
	p *product, children *map[string]string, after map[string]string, may func() bool,
) func() bool {
	before := *children
	switch {
	case maps.Equal(before, after):
		return nothingToUndo
	case !u.stored(p):
		return nil
	}
	*children = maps.Clone(after)
	return func() bool {
		if !u.stored(p) || !maps.Equal(*children, after) || !may() {
			return false
		}
		*children = maps.Clone(before)
		return true
	}
}

func (u *upload) writeLog(sku string) (undo func() bool) {
	entry := [2]string{u.name, sku}
	u.log[entry]++
	return func() bool {
		delete(u.log, entry)
		return true
	}
}
