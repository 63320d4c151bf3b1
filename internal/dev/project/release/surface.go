package release

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
)

// Surface lists, one to a line and sorted, all else that a program may rely on in
// the checkout in dir: commands and flags, YAML keys, routes, and the API's parameters and JSON fields.
// binary is that checkout's rowstep.
func Surface(dir, binary string) ([]string, error) {
	lines, err := commands(binary)
	if err != nil {
		return nil, err
	}
	for _, describe := range []func(dir string) ([]string, error){yamlKeys, httpAPI, routes} {
		more, err := describe(dir)
		if err != nil {
			return nil, err
		}
		lines = append(lines, more...)
	}
	slices.Sort(lines)
	return slices.Compact(lines), nil
}

var (
	flagLine       = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`)
	subcommandLine = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`)
)

// commands reads the help of a command and of those below it.
func commands(binary string, path ...string) ([]string, error) {
	help, err := exec.Command(binary, append(slices.Clone(path), "--help")...).Output()
	if err != nil {
		return nil, fmt.Errorf("%s --help: %w", strings.Join(path, " "), err)
	}
	name := strings.Join(append([]string{"command rowstep"}, path...), " ")
	lines := []string{name}
	_, usage, _ := strings.Cut(string(help), "Usage:")
	_, flags, _ := strings.Cut(usage, "Flags:")
	for _, match := range flagLine.FindAllStringSubmatch(flags, -1) {
		lines = append(lines, name+" "+match[2])
		if match[1] != "" {
			lines = append(lines, name+" "+match[1])
		}
	}
	for _, match := range subcommandLine.FindAllStringSubmatch(usage, -1) {
		if match[1] == "rowstep" || match[1] == "help" {
			continue
		}
		below, err := commands(binary, append(slices.Clone(path), match[1])...)
		if err != nil {
			return nil, err
		}
		lines = append(lines, below...)
	}
	return lines, nil
}

// schema is the part of a JSON Schema that holds names.
type schema struct {
	Properties map[string]*schema `yaml:"properties"`
	Defs       map[string]*schema `yaml:"$defs"`
	Items      *schema            `yaml:"items"`
	AnyOf      []*schema          `yaml:"anyOf"`
	AllOf      []*schema          `yaml:"allOf"`
	Enum       []string           `yaml:"enum"`
}

// names returns a line for each key, and for each value that a key is limited to.
func (s *schema) names(prefix string) []string {
	if s == nil {
		return nil
	}
	lines := s.Items.names(prefix)
	for _, value := range s.Enum {
		lines = append(lines, prefix+"="+value)
	}
	for _, part := range slices.Concat(s.AnyOf, s.AllOf) {
		lines = append(lines, part.names(prefix)...)
	}
	for key, property := range s.Properties {
		lines = append(lines, prefix+"."+key)
		lines = append(lines, property.names(prefix+"."+key)...)
	}
	return lines
}

func readYAML[T any](path string) (value T, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		err = yaml.Unmarshal(data, &value)
	}
	return value, err
}

func yamlKeys(dir string) ([]string, error) {
	root, err := readYAML[schema](filepath.Join(dir, "importer/spec/importer.schema.json"))
	lines := root.names("yaml importer")
	for name, definition := range root.Defs {
		lines = append(lines, definition.names("yaml "+name)...)
	}
	return lines, err
}

func httpAPI(dir string) ([]string, error) {
	description, err := readYAML[struct {
		Components struct {
			Schemas map[string]*schema `yaml:"schemas"`
		} `yaml:"components"`
	}](filepath.Join(dir, "workflow/web/openapi.yaml"))
	var lines []string
	for name, definition := range description.Components.Schemas {
		lines = append(lines, definition.names("json "+name)...)
	}
	return lines, err
}

var (
	routeEntry  = regexp.MustCompile(`^(?:http\.Method)?(\w+),\s+path: +"([^"]+)"`)
	routeParams = regexp.MustCompile(`(?s)params: +\[\]string\{[^}]*`)
	quotedWord  = regexp.MustCompile(`"(\w+)"`)
)

// routes reads the table of routes, which has the pages too.
func routes(dir string) ([]string, error) {
	table, err := os.ReadFile(filepath.Join(dir, "workflow/web/routes.go"))
	var lines []string
	for _, entry := range strings.Split(string(table), "method: ")[1:] {
		match := routeEntry.FindStringSubmatch(entry)
		if match == nil {
			continue
		}
		name := "route " + strings.ToUpper(match[1]) + " " + match[2]
		lines = append(lines, name)
		for _, param := range quotedWord.FindAllStringSubmatch(routeParams.FindString(entry), -1) {
			lines = append(lines, name+"?"+param[1])
		}
	}
	return lines, err
}
