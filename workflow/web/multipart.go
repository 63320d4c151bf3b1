package web

import (
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"io/fs"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"

	"github.com/rowstep/rowstep/internal/report/problem"
	"github.com/rowstep/rowstep/internal/wording"
)

// An upload is a multipart form that has been received. Its file waits on disk,
// because the fields that say how to read it may come after it.
type upload struct {
	fields params
	name   string
	file   *os.File
	named  bool // the file is still in its directory
	size   int64
	hash   hash.Hash // of the file
}

// receive reads the form and calls use, during which the file can be read.
func (req *request) receive(t *transfer, use func(*upload) error) error {
	most := req.opts.MaxUploadBytes + min(maxFormBytes, 1<<63-1-req.opts.MaxUploadBytes)
	if req.r.ContentLength > most {
		return req.tooLarge()
	}
	r := *req.r
	r.Body = http.MaxBytesReader(req.w, t, most)
	parts, err := r.MultipartReader()
	if err != nil {
		return problem.New(http.StatusUnsupportedMediaType, `send multipart/form-data with the fields "importer" and "file"`)
	}
	u := &upload{fields: params{Values: url.Values{}}, hash: sha256.New()}
	defer u.discard()
	if err := req.readParts(u, parts); err != nil {
		return req.blameTransfer(err)
	}
	// The server notices that the caller has left only once the body is at its end.
	if _, err := io.Copy(io.Discard, r.Body); err != nil {
		return req.blameTransfer(err)
	}
	if u.file == nil {
		return problem.New(http.StatusBadRequest, `the field "file" is missing`)
	}
	return use(u)
}

func (req *request) readParts(u *upload, parts *multipart.Reader) error {
	for left := maxFormBytes; ; {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a form that is cut off gives a wrapped EOF
			return nil
		}
		if err != nil {
			return err
		}
		name := part.FormName()
		if name == "file" {
			if err := req.spool(u, part); err != nil {
				return err
			}
			continue
		}
		value, err := io.ReadAll(io.LimitReader(part, int64(left)+1))
		if err != nil {
			return err
		}
		left -= len(name) + len(value) + 1
		if left < 0 {
			return problem.New(http.StatusRequestEntityTooLarge,
				`the fields take more than %s; the sheet goes in the field "file", not %q`, wording.Bytes(maxFormBytes), name)
		}
		u.fields.Add(name, string(value))
	}
}

func (req *request) spool(u *upload, part *multipart.Part) (err error) {
	if u.file != nil {
		return problem.New(http.StatusBadRequest, "an import takes one file; upload each by itself")
	}
	u.name = part.FileName()
	if u.name == "" {
		return problem.New(http.StatusBadRequest, `the field "file" has no file name; with curl, write -F file=@PATH`)
	}
	if u.file, err = os.CreateTemp("", "rowstep-upload-*"); err != nil {
		return err
	}
	// Where the system lets an open file lose its name, a crash leaves nothing behind.
	u.named = os.Remove(u.file.Name()) != nil
	u.size, err = io.Copy(io.MultiWriter(u.file, u.hash), http.MaxBytesReader(req.w, part, req.opts.MaxUploadBytes))
	return err
}

// blameTransfer tells the faults of the caller from those of the server's disk.
func (req *request) blameTransfer(err error) error {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return req.tooLarge()
	}
	_, explained := errors.AsType[*problem.Document](err)
	if _, onDisk := errors.AsType[*fs.PathError](err); onDisk || explained {
		return err
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return problem.New(http.StatusRequestTimeout, "the upload stalled, and nothing was imported; send it again")
	}
	return problem.New(http.StatusBadRequest, "the upload is cut off or malformed, and nothing was imported: %v", err)
}

func (req *request) tooLarge() error {
	return problem.New(http.StatusRequestEntityTooLarge,
		"the file is larger than the limit of %s; split it into several files", wording.Bytes(req.opts.MaxUploadBytes))
}

func (u *upload) content() io.Reader { return io.NewSectionReader(u.file, 0, u.size) }

func (u *upload) discard() {
	if u.file != nil {
		_ = u.file.Close()
	}
	if u.named {
		_ = os.Remove(u.file.Name())
	}
}
