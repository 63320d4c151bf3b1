package spec

import (
	"errors"
	"fmt"
	"io"
	"os"

	_ "modernc.org/sqlite" // for database: sqlite:PATH

	"github.com/rowstep/rowstep/importer"
)

const maxFileBytes = 1 << 20

// Load reads the importer in a YAML file. An error in the file starts with
// path:line:column.
func Load(path string) (*importer.Importer, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse is [Load] for a file's content, such as an embedded one, of up to 1 MiB.
// name is what errors call the file.
func Parse(name string, data []byte) (*importer.Importer, error) {
	imp, err := parse(data)
	if _, placed := errors.AsType[*placedError](err); placed {
		return nil, fmt.Errorf("%s:%w", name, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return imp, nil
}

func parse(data []byte) (*importer.Importer, error) {
	root, err := parseTree(data)
	if err != nil {
		return nil, err
	}
	var f file
	if err := f.fields().read(root); err != nil {
		return nil, err
	}
	return f.build(root)
}
