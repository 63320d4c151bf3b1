// Command worker is rowstep's command line with the chaos run's importer.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/rowstep/rowstep/cmd"
	"github.com/rowstep/rowstep/internal/dev/chaos/subject"
)

func main() {
	var config subject.Config
	if err := json.Unmarshal([]byte(os.Getenv(subject.ConfigVariable)), &config); err != nil {
		log.Fatal(err)
	}
	imp, _, err := subject.New(config)
	if err != nil {
		log.Fatal(err)
	}
	cmd.Main(imp)
}
