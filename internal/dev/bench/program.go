//go:build linux

package main

import (
	"context"
	"time"

	"github.com/rowstep/rowstep/cmd"
	"github.com/rowstep/rowstep/importer"
)

// actAsProgram, in the environment, makes this binary a program on cmd.Main.
const actAsProgram = "ROWSTEP_BENCH_PROGRAM"

const (
	steps = 3
	wait  = 20 * time.Millisecond
)

// article is a row of [lab.articles].
type article struct {
	SKU         string `sheet:"sku,required,key"`
	Name        string `sheet:"name,required"`
	Cents       int    `sheet:"cents" min:"0"`
	Stock       int    `sheet:"stock"`
	Barcode     string `sheet:"barcode"`
	Description string `sheet:"description"`
}

func program() {
	cmd.Main(threeSteps("noop", 0, 0), threeSteps("single", 0, 1), threeSteps("waiting", wait, 0))
}

func threeSteps(name string, sleep time.Duration, itemSize int) *importer.Importer {
	config := importer.Config[article]{Name: name}
	for _, step := range [steps]string{"build", "build_kits", "event"} {
		config.Workflow = append(config.Workflow, importer.Step[article]{
			Name: step, ItemSize: itemSize,
			Run: func(context.Context, *importer.Row[article]) error { time.Sleep(sleep); return nil },
		})
	}
	return must(importer.New(config))
}
