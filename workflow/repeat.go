package workflow

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// Two things keep an upload from being applied twice: its key, and for an importer
// that would apply a file twice, the file's content.

// AlreadyImportedError is the [ErrConflict] with which an importer that would apply a
// file twice refuses one that it has imported and not reverted. ReadOptions.Again lifts it.
type AlreadyImportedError struct {
	Import string // the ID of the earlier import
	// Unfinished means that the earlier import has rows left to do, so that it
	// should be resumed or retried rather than repeated.
	Unfinished bool
}

func (e *AlreadyImportedError) Error() string {
	again := wording.Option("again", "")
	if e.Unfinished {
		return fmt.Sprintf("this file is already import %s, which has not completed; go on with that one, or revert it. "+
			"With %s the file is imported once more, and the rows that are in are applied twice", e.Import, again)
	}
	return fmt.Sprintf("this file has already been imported, as %s, and its rows would be applied twice; "+
		"if that is what you want, use %s", e.Import, again)
}

// Is reports that the error is an [ErrConflict].
func (e *AlreadyImportedError) Is(target error) bool { return target == ErrConflict }

// hashing returns a reader of the same content, and a function that gives the content's
// hash once it has been read.
func hashing(file io.Reader) (io.Reader, func() string) {
	hash := sha256.New()
	sum := func() string { return string(hash.Sum(nil)) }
	// A file that can be read in place stays one, which spares intake a copy of it.
	if seeker, ok := file.(io.Seeker); ok {
		start, err := seeker.Seek(0, io.SeekCurrent)
		if at, ok := file.(io.ReaderAt); ok && err == nil {
			if _, err := io.Copy(hash, io.NewSectionReader(at, start, math.MaxInt64-start)); err == nil {
				return file, sum
			}
			hash.Reset()
		}
	}
	return io.TeeReader(file, hash), sum
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}

// identify gives an upload the digests that relate it to others: its line, its key and
// its file. fileHash is "" if it needs neither of the last two.
func (u *upload) identify(p *plan.Plan, fileHash string, opts SubmitOptions) {
	spec := &u.Spec
	scoped := func(parts ...string) string {
		return digest(slices.Concat([]string{p.Name, spec.Tenant}, parts, spec.Targets)...)
	}
	if p.OneAtATime && !spec.DryRun {
		spec.Line = scoped()
		u.entry.Lists = append(u.entry.Lists, spec.Line)
	}
	if fileHash != "" && opts.Key != "" {
		u.entry.Key = scoped(opts.Key)
		spec.FileHash = digest(fileHash, spellReading(opts.Read))
		spec.Identity = digest(digest(p.Name, spec.Tenant, opts.Key), spec.FileHash, strconv.Itoa(spec.Records))
	}
	if fileHash != "" && p.AppliesTwice() {
		// Another sheet of the file, or other given values, make other rows.
		u.sameFile = scoped(fileHash, spec.Layout.Sheet, fmt.Sprintf("%q %q", spec.Params, opts.Read.Set))
		u.entry.Lists = append(u.entry.Lists, u.sameFile)
	}
}

// spellReading returns the read options as text. Its digest is stored, also in ledgers, so
// the same options must always give the same text: one that was added after format 1
// appears only when it is set.
func spellReading(opts ReadOptions) string {
	const lastOfFormat1 = "Only"
	opts.Again = false
	var fields []string
	always := true
	for field, value := range reflect.ValueOf(opts).Fields() {
		if always || !value.IsZero() {
			text, _ := json.Marshal(value.Interface()) // plain data
			fields = append(fields, `"`+field.Name+`":`+string(text))
		}
		always = always && field.Name != lastOfFormat1
	}
	return "{" + strings.Join(fields, ",") + "}"
}

// holderOfKey returns the import that has an upload's key, if it can stand for that
// upload. If it has expired since, it is forgotten and the result is nil.
func (c *Client) holderOfKey(ctx context.Context, id string, u *upload) (*tracker.Spec, error) {
	_, err := c.tracker.Tick(ctx, id, tracker.Look{})
	if gone(err) {
		return nil, c.store.Forget(ctx, id)
	} else if err != nil {
		return nil, explain(id, err)
	}
	earlier, err := c.tracker.Spec(ctx, id)
	if err != nil {
		return nil, explain(id, err)
	}
	if earlier.FileHash != u.Spec.FileHash {
		return nil, errorf(ErrConflict, "the key was already used for import %s, with another file or other read options", id)
	}
	if !maps.Equal(earlier.Params, u.Spec.Params) {
		return nil, errorf(ErrConflict, "the key was already used for import %s, with other parameters", id)
	}
	s, err := c.tracker.Snapshot(ctx, id)
	switch {
	case gone(err): // it is yet to be sealed, or to be purged
	case err != nil:
		return nil, explain(id, err)
	case s.Undo && s.State == tracker.Reverted && s.Counts.Applied == 0:
		return nil, errorf(ErrConflict,
			"the key belongs to import %s, which has been reverted; to import the file anew, use another key", id)
	case s.Undo:
		return nil, errorf(ErrConflict, "the key belongs to import %s, whose revert has not taken everything back", id)
	}
	return earlier, nil
}

// refuseRepeat notes an upload under its file, and refuses it if an earlier import of
// that file is still in effect. Of two at once, the first to be noted goes through.
func (c *Client) refuseRepeat(ctx context.Context, u *upload) error {
	if u.sameFile == "" {
		return nil
	}
	earlier, err := c.tracker.Join(ctx, u.sameFile, u.Spec.ID)
	if err != nil || u.again {
		return err
	}
	for _, id := range slices.Backward(earlier) {
		s, err := c.tracker.Snapshot(ctx, id)
		switch {
		case gone(err):
			if standing, err := c.tracker.Standing(ctx, id); err == nil && standing.Staged {
				return &AlreadyImportedError{Import: id, Unfinished: true}
			}
		case errors.Is(err, record.ErrNewerFormat) || errors.Is(err, tracker.ErrDamaged):
			return &AlreadyImportedError{Import: id}
		case err != nil:
			return err
		case mayBeInEffect(s):
			return &AlreadyImportedError{Import: id, Unfinished: !s.Undo && s.State != tracker.Completed}
		}
	}
	return nil
}

// mayBeInEffect reports whether anything that an import did is in place, or is yet to come.
// A call that never answered may have done its work.
func mayBeInEffect(s *tracker.Snapshot) bool {
	if s.FinishedAt.IsZero() || s.Damaged || s.Counts.Applied > 0 || beyondUndo(s) != "" {
		return true
	}
	if s.State == tracker.Reverted {
		return canRevert(s)
	}
	return s.Counts.Dead > 0 || s.State != tracker.Completed && (s.Position > 0 || s.Pass > 1)
}
