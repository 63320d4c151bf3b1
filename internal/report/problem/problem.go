// Package problem writes errors for HTTP callers, in the form of RFC 9457.
package problem

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// A Document is an error as the caller gets it.
type Document struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`

	// Code names the kind of a refusal for programs, and Values has its particulars.
	Code   string            `json:"code,omitempty"`
	Values map[string]string `json:"values,omitempty"`

	// What the file has, when a mapping or a choice of sheet could mend the refusal.
	Sheets  []string `json:"sheets,omitempty"`
	Headers []string `json:"headers,omitempty"`
	// Steps have no undo, and so stand in the way of a revert.
	Steps []string `json:"steps,omitempty"`
}

// New returns a document whose meaning is that of its HTTP status.
func New(status int, format string, args ...any) *Document {
	detail := fmt.Sprintf(format, args...)
	return &Document{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: detail}
}

func (d *Document) Error() string { return d.Detail }

// JSON returns the document on one line.
func (d *Document) JSON() []byte {
	data, _ := json.Marshal(d) // strings and numbers cannot fail
	return data
}

// Send answers a request with the document.
func (d *Document) Send(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(d.Status)
	_, _ = w.Write(append(d.JSON(), '\n')) // fails only if the caller has left
}
