package tracker

import (
	"context"
	"slices"
	"strconv"
	"unsafe"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
)

// Records returns one page of an import's records.
func (t *Tracker) Records(ctx context.Context, spec *Spec, page int, detail record.Detail) ([]record.Record, error) {
	data, err := t.Pages(ctx, spec, page)
	if err != nil {
		return nil, err
	}
	return record.DecodePage(data[0], page, spec.Layout, detail)
}

// Pages returns pages of records as they are stored, in one round trip.
func (t *Tracker) Pages(ctx context.Context, spec *Spec, pages ...int) ([][]byte, error) {
	data, err := t.pageFields(ctx, spec, fieldsOf(pages)...)
	for i := 0; t.keeper != nil && err == nil && i < len(pages); i++ {
		data[i], err = t.keeper.UnstowPage(spec.ID, pages[i], data[i])
	}
	return data, err
}

// Excluded returns one page of an import's excluded rows, each as a record of its own.
func (t *Tracker) Excluded(ctx context.Context, spec *Spec, page int, detail record.Detail) ([]record.Record, error) {
	data, err := t.pageFields(ctx, spec, excludedField(page))
	if err != nil {
		return nil, err
	}
	return record.DecodePage(data[0], page, spec.Layout, detail)
}

func excludedField(page int) string { return "excluded:" + strconv.Itoa(page) }

// Links returns the references between an import's records.
func (t *Tracker) Links(ctx context.Context, spec *Spec) ([]record.Link, error) {
	data, err := t.pageFields(ctx, spec, "links")
	if err != nil {
		return nil, err
	}
	return record.DecodeLinks(data[0])
}

// Depths returns the depth of each record among the references, for an import with an ordered step.
func (t *Tracker) Depths(ctx context.Context, spec *Spec) ([]int32, error) {
	data, err := t.pageFields(ctx, spec, "depths")
	if err != nil {
		return nil, err
	}
	return record.DecodeDepths(data[0])
}

func fieldsOf(pages []int) []string {
	fields := make([]string, len(pages))
	for i, page := range pages {
		fields[i] = strconv.Itoa(page)
	}
	return fields
}

func (t *Tracker) pageFields(ctx context.Context, spec *Spec, fields ...string) ([][]byte, error) {
	if _, err := t.fetch(ctx, spec.ID, true); err != nil {
		return nil, err
	}
	reply, err := t.rdb.HMGet(ctx, key(spec.ID, "pages"), fields...).Result()
	if err != nil {
		return nil, err
	}
	data := make([][]byte, len(reply))
	for i, value := range reply {
		text, found := value.(string)
		if !found {
			return nil, t.whyMissing(ctx, spec.ID)
		}
		data[i] = unsafe.Slice(unsafe.StringData(text), len(text)) // a page can be large, and is only read
	}
	return data, nil
}

// whyMissing tells an import that has gone from one that has lost its rows.
func (t *Tracker) whyMissing(ctx context.Context, id string) error {
	if _, err := t.Snapshot(ctx, id); err != nil {
		return err
	}
	return ErrEvicted
}

// Outcomes returns the outcomes of the pages from first up to, but not including, end.
func (t *Tracker) Outcomes(ctx context.Context, spec *Spec, first, end int) ([]*outcome.Page, error) {
	pages := make([]int, 0, end-first)
	for page := first; page < end; page++ {
		pages = append(pages, page)
	}
	return t.OutcomesOf(ctx, spec, pages...)
}

// OutcomesOf returns the outcomes of those pages, in two round trips at most.
func (t *Tracker) OutcomesOf(ctx context.Context, spec *Spec, numbers ...int) ([]*outcome.Page, error) {
	if _, err := t.fetch(ctx, spec.ID, true); err != nil {
		return nil, err
	}
	fields := fieldsOf(numbers)
	lengths, err := t.outcomeFields(ctx, spec, fields)
	if err != nil {
		return nil, err
	}
	var numbered []string
	for i, length := range lengths {
		for n := range number(length) {
			numbered = append(numbered, fields[i]+":"+strconv.Itoa(n+1))
		}
	}
	segments, err := t.outcomeFields(ctx, spec, numbered)
	if err != nil {
		return nil, err
	}
	pages := make([]*outcome.Page, len(lengths))
	for i, length := range lengths {
		pages[i], err = outcome.Fold(numbers[i], len(spec.Steps), segments[:number(length)])
		if err != nil {
			return nil, err
		}
		segments = segments[number(length):]
	}
	return pages, nil
}

func (t *Tracker) outcomeFields(ctx context.Context, spec *Spec, fields []string) ([]string, error) {
	var values []string
	for chunk := range slices.Chunk(fields, 2048) { // keeps each call short
		reply, err := t.rdb.HMGet(ctx, key(spec.ID, "outcomes"), chunk...).Result()
		if err != nil {
			return nil, err
		}
		values = append(values, texts(reply)...)
	}
	return values, nil
}

// EachTrack calls fn for each of an import's records in order.
func (t *Tracker) EachTrack(ctx context.Context, spec *Spec, fn func(index int, track outcome.Track)) error {
	const pagesAtOnce = 32
	for first, pages := 0, record.Pages(spec.Records); first < pages; first += pagesAtOnce {
		folded, err := t.Outcomes(ctx, spec, first, min(first+pagesAtOnce, pages))
		if err != nil {
			return err
		}
		for i, page := range folded {
			start := (first + i) * record.PageSize
			for index := start; index < min(start+record.PageSize, spec.Records); index++ {
				fn(index, page.Track(index))
			}
		}
	}
	return nil
}
