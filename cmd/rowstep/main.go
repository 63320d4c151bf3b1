// Command rowstep imports spreadsheets through importers written in YAML.
package main

import (
	_ "time/tzdata" // --timezone works where the system has no zone files

	"github.com/rowstep/rowstep/cmd"
)

func main() { cmd.Main() }
