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

func (a *app) openInput(ctx context.Context, path string) (*input, error) {
	file, name := a.stdin, "stdin"
	var err error
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, withoutPath(err))
		}
		name = filepath.Base(path)
	} else if console.IsTerminal(file) {
		return nil, usagef("FILE is -, but nothing is piped to standard input")
	}
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		err = errors.New("it is a directory")
	}
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("cannot read %s: %w", path, withoutPath(err))
	}
	if !info.Mode().IsRegular() {
		return &input{interruptible(ctx, file), name, info}, nil
	}
	return &input{file, name, info}, nil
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
