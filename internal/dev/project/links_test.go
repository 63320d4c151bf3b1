package project

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fence       = regexp.MustCompile("(?s)```.*?```")
	localLink   = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func proseOf(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	check(t, err)
	return fence.ReplaceAllString(string(text), "")
}

func anchorsOf(t *testing.T, path string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(proseOf(t, path), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func TestTheDocsLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(top + "/docs/*.md")
	readme := proseOf(t, top+"/README.md")
	for _, page := range pages {
		if !strings.Contains(readme, "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README does not list %s", page)
		}
	}
	for _, page := range append(pages, top+"/README.md", top+"/CHANGELOG.md") {
		for _, link := range localLink.FindAllStringSubmatch(proseOf(t, page), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchorsOf(t, target), anchor) {
				t.Errorf("%s links to %s#%s", filepath.Base(page), link[1], anchor)
			}
		}
	}
}
