package console

import "os"

// Output is where a command's results go. It remembers a write that failed, so
// that the many places that print need not each check.
type Output struct {
	file *os.File
	err  error
}

// NewOutput returns an Output that writes to file.
func NewOutput(file *os.File) *Output { return &Output{file: file} }

// Write writes nothing more after a failure, so that the result has no gap.
func (o *Output) Write(text []byte) (written int, err error) {
	if o.err == nil {
		written, o.err = o.file.Write(text)
	}
	return written, o.err
}

// Err returns the error of the first write that failed.
func (o *Output) Err() error { return o.err }

// IsTerminal reports whether a person is looking at the output.
func (o *Output) IsTerminal() bool { return IsTerminal(o.file) }
