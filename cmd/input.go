package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rowstep/rowstep/cmd/internal/console"
)

// input is the sheet that a FILE argument names.
type input struct {
	content io.ReadCloser
	name    string // what results and messages call it
	info    fs.FileInfo
}

// errUnreadable is wrapped by the error for a FILE that cannot be opened.
var errUnreadable = errors.New("cannot read")

func (a *app) openInput(ctx context.Context, path string) (*input, error) {
	if path == "-" {
		if console.IsTerminal(a.stdin) {
			return nil, usagef("FILE is -, but nothing is piped to standard input")
		}
		return newInput(ctx, a.stdin, "stdin")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", errUnreadable, path, withoutPath(err))
	}
	return newInput(ctx, file, filepath.Base(path))
}

func newInput(ctx context.Context, file *os.File, name string) (*input, error) {
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		err = errors.New("it is a directory")
	}
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%w %s: %w", errUnreadable, file.Name(), withoutPath(err))
	}
	if !info.Mode().IsRegular() {
		return &input{interruptible(ctx, file), name, info}, nil
	}
	return &input{file, name, info}, nil
}

// rewind reports whether the sheet can be read again, and if so goes back to its start.
func (in *input) rewind() bool {
	file, ok := in.content.(*os.File)
	if !ok {
		return false
	}
	_, err := file.Seek(0, io.SeekStart)
	return err == nil
}

// interruptible lets ctx end a read that waits on a silent pipe.
func interruptible(ctx context.Context, file *os.File) io.ReadCloser {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	go func() {
		defer file.Close()
		_, err := io.Copy(w, file)
		w.CloseWithError(err)
	}()
	return r
}

// withoutPath drops the operation and path that package os puts in an error.
func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
