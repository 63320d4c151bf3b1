package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// Files that people take for spreadsheets and that are not read are named for
// what they are.

func foreign(what string) error {
	return fmt.Errorf("this is %s, which cannot be imported; save it as .xlsx or CSV", what)
}

const compoundSignature = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

// refuseCompound tells apart the two kinds of workbook that come in an OLE
// container, by the name of a stream in its directory.
func refuseCompound(r io.ReaderAt, size int64) error {
	name := []byte(strings.Join(strings.Split("EncryptedPackage", ""), "\x00"))
	// The directory lies near one end. A name never straddles a 512-byte sector.
	const reach = 4 << 20
	for _, offset := range []int64{0, max(0, size-reach)} {
		data, err := io.ReadAll(io.NewSectionReader(r, offset, min(reach, size)))
		if err != nil {
			return err
		}
		if bytes.Contains(data, name) {
			return errors.New("this is an encrypted workbook; remove its password and save it as .xlsx or CSV")
		}
	}
	return foreign("an Excel 97-2003 workbook (.xls) or another old Office file")
}

func refuseBinary(head []byte) error {
	switch {
	case bytes.HasPrefix(head, []byte("%PDF-")):
		return foreign("a PDF document")
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return errors.New("this is a gzip archive; unpack it first")
	default:
		return nil
	}
}

// refuseArchive names a zip archive that holds no xlsx workbook.
func refuseArchive(a archive) error {
	switch {
	case a.has("content.xml") && a.has("mimetype"):
		return foreign("an OpenDocument file (.ods)")
	case a.has("xl/workbook.bin"):
		return foreign("an Excel binary workbook (.xlsb)")
	case a.has("index/document.iwa"):
		return foreign("an Apple Numbers file")
	case a.has("word/document.xml"):
		return foreign("a Word document")
	default:
		return errors.New("this is a zip archive with no workbook in it; unpack it, or save the sheet as .xlsx or CSV")
	}
}

var htmlStart = regexp.MustCompile(`(?i)^\s*(<\?xml[^>]*>\s*)?(<!--|<!doctype html|mime-version:|<(html|head|body|meta|table|style|div)[\s>])`)

// refuseMarkup looks at the start of a text file. Many systems export a web
// page or XML under the name .xls.
func refuseMarkup(text string) error {
	switch {
	case htmlStart.MatchString(text):
		return foreign("a web page (HTML), whatever its name says")
	case strings.HasPrefix(strings.TrimSpace(text), "<?xml"):
		return foreign("an XML document, such as an Excel 2003 XML spreadsheet")
	default:
		return nil
	}
}
