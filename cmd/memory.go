package cmd

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// memoryCeiling is where the process collects garbage early. Go would otherwise let it take twice
// what it holds, which is a lot while large rows pass through.
const memoryCeiling = 152 << 20

// A collector is Go's garbage collector, where neither the user nor the program has tuned it.
type collector struct{ ours bool }

// takeCollector sets Go's soft memory limit, which then rises with what the process
// really holds, so that collecting never takes over.
func takeCollector() collector {
	if os.Getenv("GOGC") != "" || debug.SetMemoryLimit(-1) != math.MaxInt64 {
		return collector{}
	}
	adjustMemoryLimit([]metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/gc/scan/heap:bytes"}, // what a collection has to read
		// These count against the limit too, and no collection frees them.
		{Name: "/memory/classes/heap/unused:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"},
	})
	return collector{ours: true}
}

// preferSpeed lets garbage use the room under the limit. It is for a command that someone waits for.
func (c collector) preferSpeed() {
	if c.ours {
		debug.SetGCPercent(300)
	}
}

// adjustMemoryLimit runs again after each collection.
func adjustMemoryLimit(samples []metrics.Sample) {
	metrics.Read(samples)
	sample := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	live, scanned, overhead := sample(0), sample(1), sample(2)+sample(3)
	garbage := min(live/2, live/8+scanned)
	debug.SetMemoryLimit(max(memoryCeiling, live+garbage+overhead))
	runtime.AddCleanup(new(*byte), adjustMemoryLimit, samples) // a pointer, so that it shares its memory with nothing
}
