package workflow

import (
	"context"
	"errors"
	"io"

	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
)

// ReadOptions settle what a file leaves open. The zero value suits most files;
// where it does not, the error names the option.
type ReadOptions struct {
	Sheet     string // the worksheet's name
	HeaderRow int    // the header's row number; 0 finds it
	NoHeader  bool   // the file has the importer's columns in order, and no header
	Delimiter string // of a CSV file
	Encoding  string // of a CSV file that is not Unicode, such as "windows-1252"
	Decimal   string // the decimal mark: "." or ","
	DateOrder string // "dmy", "mdy" or "ymd"
	Timezone  string // an IANA name, for times without an offset; UTC by default

	// Map takes one of the file's headers, or a column letter, to the name of one
	// of the importer's columns. "" ignores the header.
	Map map[string]string
	// Set gives a column one value in every row.
	Set map[string]string
	// Only makes all other columns absent, except those of the key and the group.
	Only []string
}

// read validates a file, and gives a failure its kind.
func read(ctx context.Context, imp *plan.Import, file io.Reader, opts ReadOptions) (*intake.Sheet, error) {
	s, err := intake.Read(ctx, imp, file, intake.Options(opts))
	_, badOption := errors.AsType[*intake.OptionError](err)
	switch {
	case err == nil || ctx.Err() != nil || errors.Is(err, intake.ErrTemporaryFile):
		return s, err
	case badOption:
		return nil, kindError{err, ErrInvalidOption}
	case errors.Is(err, sheet.ErrTooLarge):
		return nil, tooLarge(err)
	}
	return nil, kindError{err, ErrInvalidFile}
}

// tooLarge gives its kind to an error about a limit of a file, read or written.
func tooLarge(err error) error {
	if errors.Is(err, sheet.ErrTooLarge) {
		return kindError{err, ErrTooLarge}
	}
	return err
}
