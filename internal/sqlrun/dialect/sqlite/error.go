package sqlite

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

type driverError interface {
	error
	Code() int
}

const (
	genericCode      = 1 // SQLITE_ERROR, which covers both the statement and its values
	foreignKeyFailed = "FOREIGN KEY constraint failed"
)

var (
	// classes is by primary result code.
	classes = map[int]dialect.Class{
		18: dialect.Violated, 19: dialect.Violated, 20: dialect.Violated, // TOOBIG, CONSTRAINT, MISMATCH
		5: dialect.Locked, 6: dialect.Locked, 15: dialect.Locked, // BUSY, LOCKED, PROTOCOL
		7: dialect.Down, 10: dialect.Down, 13: dialect.Down, // NOMEM, IOERR, FULL
		genericCode: dialect.Misconfigured, 3: dialect.Misconfigured, 8: dialect.Misconfigured, // PERM, READONLY
		11: dialect.Misconfigured, 14: dialect.Misconfigured, 26: dialect.Misconfigured, // CORRUPT, CANTOPEN, NOTADB
	}
	// rules is by extended result code.
	rules = map[int]dialect.Rule{
		275: dialect.Check, 787: dialect.ForeignKey, 1299: dialect.NotNull, 20: dialect.Unfit, 3091: dialect.Unfit,
		1555: dialect.Unique, 2067: dialect.Unique, 2579: dialect.Unique,
	}

	driverMessage = regexp.MustCompile(`(?s)^(?:[^:]+: )?(.*) \(\d+\)(?: \(SQLITE_BUSY\))?$`)
	schemaFault   = regexp.MustCompile(
		`no such |has no column|mismatch|transaction|already exists|duplicate column|Cannot add`)
	typedColumn = regexp.MustCompile(` column (\S+\.\S+)$`)
)

func (db *database) Classify(err error) *dialect.Error {
	coded, ok := errors.AsType[driverError](err)
	if !ok || !driverMessage.MatchString(coded.Error()) {
		return nil
	}
	message := driverMessage.FindStringSubmatch(coded.Error())[1]
	e := dialect.NewError(classes[coded.Code()&0xff], err)
	if e.Class == dialect.Locked {
		e.Err = dialect.Reword(err, "another connection is using the database")
	} else if err == error(coded) { //nolint:errorlint // a wrapper's own words are kept
		e.Err = dialect.Reword(err, message)
	}
	if e.Class == dialect.Violated {
		e.Violation = violation(coded.Code(), message)
	}
	return e
}

// explain classifies the error of one of our own calls, and names the file if that may be at fault.
func (db *database) explain(err error) *dialect.Error {
	if e, ok := errors.AsType[*dialect.Error](err); ok {
		return e
	}
	e := db.Classify(err)
	if e == nil {
		return dialect.NewError(dialect.Down, err)
	}
	if db.file != "" && e.Class == dialect.Misconfigured &&
		(!isGeneric(err) || strings.Contains(e.Error(), "no such table")) {
		e.Err = fmt.Errorf("%s: %w", db.file, e.Err)
	}
	return e
}

func isGeneric(err error) bool {
	coded, ok := errors.AsType[driverError](err)
	return ok && coded.Code() == genericCode
}

func violation(code int, message string) *dialect.Violation {
	v := &dialect.Violation{Rule: rules[code], Message: message, Param: dialect.Unplaced}
	_, subject, _ := strings.Cut(message, "constraint failed: ")
	if m := typedColumn.FindStringSubmatch(message); m != nil && v.Rule == dialect.Unfit {
		subject = m[1]
	}
	switch {
	case message == foreignKeyFailed: // RESTRICT has a trigger's code
		v.Rule = dialect.ForeignKey
	case v.Rule == dialect.Check:
		v.Constraint = subject
	case strings.HasPrefix(subject, "index "):
		v.Constraint = strings.Trim(strings.TrimPrefix(subject, "index "), "'")
	case v.Rule != dialect.Raised && subject != "":
		for name := range strings.SplitSeq(subject, ", ") {
			table, column, _ := strings.Cut(name, ".")
			v.Table = table
			v.Columns = append(v.Columns, column)
		}
	}
	return v
}
