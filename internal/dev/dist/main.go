// Command dist builds the release archives and their checksums into dist/. It is
// in Go so that a release needs neither zip nor a particular tar.
//
// The archives are named for the version that Go stamps into the binary, which is
// the one that --version prints: the commit's tag, or else its pseudo-version.
//
//	go run ./internal/dev/dist linux/amd64 windows/amd64
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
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
	if err := release(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func release(platforms []string) error {
	if err := os.MkdirAll(outputDir, 0o755); err != nil {
		return err
	}
	var checksums bytes.Buffer
	for _, platform := range platforms {
		goos, goarch, _ := strings.Cut(platform, "/")
		name, archive, err := build(goos, goarch)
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

// build returns an archive that holds one directory of the same name.
func build(goos, goarch string) (name string, archive []byte, err error) {
	stage, err := os.MkdirTemp("", "rowstep-dist")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	dir := filepath.Join(stage, "unnamed")
	version, err := compile(dir, goos, goarch)
	if err != nil {
		return "", nil, err
	}
	base := strings.Join([]string{"rowstep", version, goos, goarch}, "_")
	if err := errors.Join(copyInto(dir, "LICENSE"), copyInto(dir, "README.md")); err != nil {
		return "", nil, err
	}
	if err := os.Rename(dir, filepath.Join(stage, base)); err != nil {
		return "", nil, err
	}
	if goos == "windows" {
		archive, err = zipped(os.DirFS(stage))
		return base + ".zip", archive, err
	}
	archive, err = tarred(os.DirFS(stage))
	return base + ".tar.gz", archive, err
}

// compile writes a static binary into dir, and returns its version.
func compile(dir, goos, goarch string) (string, error) {
	binary := filepath.Join(dir, "rowstep")
	if goos == "windows" {
		binary += ".exe"
	}
	command := exec.Command("go", "build", "-buildvcs=auto", "-trimpath", "-ldflags=-s -w", "-o", binary, "./cmd/rowstep")
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		return "", err
	}
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", err
	}
	return strings.Trim(info.Main.Version, "()"), nil // "(devel)" outside a Git checkout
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
