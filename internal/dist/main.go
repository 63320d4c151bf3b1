// Command dist builds the release archives and their checksums into dist/. It is
// in Go so that a release needs neither zip nor a particular tar.
//
//	go run ./internal/dist -version v1.0.0 linux/amd64 windows/amd64
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const outputDir = "dist"

func main() {
	version := flag.String("version", "devel", "the version in the archives' names")
	flag.Parse()
	if err := release(*version, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func release(version string, platforms []string) error {
	if err := os.MkdirAll(outputDir, 0o755); err != nil {
		return err
	}
	var checksums bytes.Buffer
	for _, platform := range platforms {
		goos, goarch, _ := strings.Cut(platform, "/")
		name, archive, err := build(fmt.Sprintf("rowstep_%s_%s_%s", version, goos, goarch), goos, goarch)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		if err := os.WriteFile(filepath.Join(outputDir, name), archive, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(outputDir, name))
	}
	return os.WriteFile(filepath.Join(outputDir, "SHA256SUMS"), checksums.Bytes(), 0o644)
}

// build returns an archive that holds the one directory base.
func build(base, goos, goarch string) (name string, archive []byte, err error) {
	stage, err := os.MkdirTemp("", "rowstep-dist")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	dir := filepath.Join(stage, base)
	compile := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", dir+string(filepath.Separator), "./cmd/rowstep")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	compile.Stderr = os.Stderr
	if err := errors.Join(compile.Run(), copyInto(dir, "LICENSE"), copyInto(dir, "README.md")); err != nil {
		return "", nil, err
	}
	if goos == "windows" {
		archive, err = zipped(os.DirFS(stage))
		return base + ".zip", archive, err
	}
	archive, err = tarred(os.DirFS(stage))
	return base + ".tar.gz", archive, err
}

func copyInto(dir, file string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, file), content, 0o644)
}

func zipped(files fs.FS) ([]byte, error) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	err := errors.Join(w.AddFS(files), w.Close())
	return archive.Bytes(), err
}

func tarred(files fs.FS) ([]byte, error) {
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	w := tar.NewWriter(compressed)
	err := errors.Join(w.AddFS(files), w.Close(), compressed.Close())
	return archive.Bytes(), err
}
