package web

import (
	"io"
	"mime"
	"net/http"
	"time"

	"github.com/rowstep/rowstep/workflow"
)

// stallTimeout is how long a transfer may go without progress.
const stallTimeout = time.Minute

// A transfer is a request or response body that may take any time as long as it
// moves. Its deadlines replace the server's, which count from the request's
// start. A ResponseWriter without deadlines keeps the server's.
type transfer struct {
	w       http.ResponseWriter
	body    io.ReadCloser
	control *http.ResponseController
	wrote   bool
}

func (req *request) beginTransfer() *transfer {
	t := &transfer{w: req.w, body: req.r.Body, control: http.NewResponseController(req.w)}
	_ = t.control.SetReadDeadline(time.Time{})
	_ = t.control.SetWriteDeadline(time.Time{})
	return t
}

// end bounds what is still to be written when the route returns.
func (t *transfer) end() { _ = t.control.SetWriteDeadline(time.Now().Add(stallTimeout)) }

func (t *transfer) Read(p []byte) (int, error) {
	_ = t.control.SetReadDeadline(time.Now().Add(stallTimeout))
	n, err := t.body.Read(p)
	if err == io.EOF {
		_ = t.control.SetReadDeadline(time.Time{})
	}
	return n, err
}

func (t *transfer) Close() error { return t.body.Close() }

// Write sends p at once.
func (t *transfer) Write(p []byte) (int, error) {
	t.wrote = true
	_ = t.control.SetWriteDeadline(time.Now().Add(stallTimeout))
	n, err := t.w.Write(p)
	_ = t.control.Flush() // a failure shows in the next write
	_ = t.control.SetWriteDeadline(time.Time{})
	return n, err
}

var mediaTypes = map[workflow.Format]string{
	workflow.XLSX:  "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
	workflow.CSV:   "text/csv; charset=utf-8",
	workflow.JSONL: "application/jsonl",
}

// download sends what write writes as a file. If that fails midway it breaks the
// connection, so that nobody takes a part of the file for the whole.
func (req *request) download(name string, format workflow.Format, write func(io.Writer) error) error {
	t := req.beginTransfer()
	defer t.end()
	header := req.w.Header()
	header.Set("Content-Type", mediaTypes[format])
	attachment := mime.FormatMediaType("attachment", map[string]string{"filename": name + "." + string(format)})
	header.Set("Content-Disposition", attachment)
	err := write(t)
	if err == nil {
		return nil
	}
	if t.wrote {
		req.log(err)
		panic(http.ErrAbortHandler)
	}
	header.Del("Content-Disposition")
	return err
}
