package sheet

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/rowstep/rowstep/internal/wording"
)

// Packed is the file that an archive holds. Its checksum is verified at its end,
// so it must be read whole before any of it is used.
type Packed struct {
	// Sheet is the name of the worksheet to look for in it, or "".
	Sheet string

	content io.Reader
	size    int64 // so far
}

// A ChoiceError refuses a zip archive that holds several files, of which none was named.
type ChoiceError struct {
	Names []string
	err   error
}

func (e *ChoiceError) Error() string { return e.err.Error() }
func (e *ChoiceError) Unwrap() error { return e.err }

func isGzip(head []byte) bool { return bytes.HasPrefix(head, []byte("\x1f\x8b")) }

// Unpack returns what a gzip or zip archive holds, or nil for any other file,
// and for a workbook that is a zip archive itself. Among several files sheetName
// chooses one, as "prices.csv", "book.xlsx" or "book.xlsx/Sheet1".
func Unpack(r io.ReaderAt, size int64, sheetName string) (*Packed, error) {
	head, err := readSignature(r, size)
	switch {
	case err != nil:
		return nil, err
	case isGzip(head):
		content, err := gzip.NewReader(bufio.NewReaderSize(io.NewSectionReader(r, 0, size), blockSize))
		if err != nil {
			return nil, damagedArchive(err)
		}
		return &Packed{Sheet: sheetName, content: content}, nil
	case !isZip(head):
		return nil, nil
	}
	a, err := openArchive(r, size)
	if err != nil {
		return nil, damagedArchive(err)
	}
	if a.isDocument() {
		return nil, nil
	}
	return unpackZip(a.dataFiles(), sheetName)
}

// Read refuses a file that grows past the limit, or turns out to be damaged.
func (p *Packed) Read(buf []byte) (int, error) {
	n, err := p.content.Read(buf)
	p.size += int64(n)
	if err := CheckSize(p.size); err != nil {
		return 0, err
	}
	if err != nil && err != io.EOF { // a wrapped EOF is a failure of the source
		return n, damagedArchive(err)
	}
	return n, err
}

func damagedArchive(err error) error {
	if errors.Is(err, ErrTooLarge) {
		return err
	}
	return CodeDamaged.With("cause", err.Error()).Errorf("the file is damaged: %w; get a new copy", err)
}

// isDocument reports whether an archive is one document, rather than a folder of files.
func (a archive) isDocument() bool {
	return slices.ContainsFunc([]string{
		"[content_types].xml", "_rels/.rels", "xl/workbook.xml", "meta-inf/manifest.xml", "mimetype", "index/document.iwa",
	}, a.has)
}

var sheetExtensions = []string{".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".xlsx", ".xlsm", ".xls", ".ods"}

// dataFiles returns, by name, the files that may hold a sheet. It leaves out what
// operating systems add, and pictures and documents that come with a sheet.
func (a archive) dataFiles() []*zip.File {
	var all, likely []*zip.File
	for key, f := range a {
		name := path.Base(key)
		if f.FileInfo().IsDir() || strings.HasPrefix(key, "__macosx/") || strings.HasPrefix(name, ".") ||
			strings.HasPrefix(name, "~$") || name == "thumbs.db" || name == "desktop.ini" {
			continue
		}
		all = append(all, f)
		extension := path.Ext(name)
		if slices.Contains(sheetExtensions, extension) || extension == ".txt" && !strings.HasPrefix(name, "readme") {
			likely = append(likely, f)
		}
	}
	if len(likely) > 0 {
		all = likely
	}
	slices.SortFunc(all, func(a, b *zip.File) int { return strings.Compare(a.Name, b.Name) })
	return all
}

func unpackZip(files []*zip.File, sheetName string) (*Packed, error) {
	file, worksheet := chooseFile(files, sheetName)
	const encryptedFlag = 1
	switch {
	case len(files) == 0:
		return nil, CodeEmptyFile.With().Errorf("the zip archive holds no file")
	case file == nil:
		return nil, choiceError(files, sheetName)
	case file.Flags&encryptedFlag != 0:
		return nil, CodeEncrypted.With().Errorf("this is an encrypted zip archive; unpack it first")
	}
	if err := CheckSize(int64(min(file.UncompressedSize64, 1<<62))); err != nil {
		return nil, err
	}
	content, err := file.Open() // holds no resource, so it is not closed
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, CodeUnsupported.With("format", "archive").Errorf(
			"this zip archive is compressed by a method other than Deflate; unpack it first")
	}
	if err != nil {
		return nil, damagedArchive(err)
	}
	return &Packed{Sheet: worksheet, content: content}, nil
}

// chooseFile returns the one file that sheetName stands for, or nil, and what
// is left of the name. A file may be named without its folder or extension.
func chooseFile(files []*zip.File, sheetName string) (chosen *zip.File, worksheet string) {
	var near []*zip.File
	for _, f := range files {
		if rest, ok := strings.CutPrefix(sheetName+"/", f.Name+"/"); ok {
			return f, strings.TrimSuffix(rest, "/")
		}
		name := path.Base(f.Name)
		if strings.EqualFold(sheetName, name) || strings.EqualFold(sheetName+path.Ext(name), name) {
			near = append(near, f)
		}
	}
	switch {
	case len(files) == 1 && (len(near) == 0 || path.Ext(sheetName) == ""):
		return files[0], sheetName
	case len(near) == 1:
		return near[0], ""
	default:
		return nil, ""
	}
}

func choiceError(files []*zip.File, sheetName string) error {
	var names, quoted []string
	for _, f := range files {
		name := strings.ToValidUTF8(f.Name, "\ufffd")
		names = append(names, name)
		quoted = append(quoted, strconv.Quote(name))
	}
	list := wording.List(quoted, 20)
	problem := "the zip archive holds several files: " + list
	if sheetName != "" {
		problem = fmt.Sprintf("%s names none of the zip archive's files, or several: %s", wording.Quote(sheetName), list)
	}
	err := CodeSeveralFiles.With("files", list).Errorf("%s; choose one with %s", problem, wording.Option("sheet", ""))
	return &ChoiceError{Names: names, err: err}
}
