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
const memoryCeiling = 176 << 20

// holdMemoryDown sets Go's soft memory limit, unless the user or the program has tuned the collector.
// The limit rises with what the process really holds, so that collecting never takes over.
func holdMemoryDown() {
	if os.Getenv("GOGC") == "" && debug.SetMemoryLimit(-1) == math.MaxInt64 {
		adjustMemoryLimit([]metrics.Sample{
			{Name: "/gc/heap/live:bytes"},
			// These count against the limit too, and no collection frees them.
			{Name: "/memory/classes/heap/unused:bytes"},
			{Name: "/memory/classes/heap/stacks:bytes"},
		})
	}
}

// adjustMemoryLimit runs again after each collection.
func adjustMemoryLimit(samples []metrics.Sample) {
	metrics.Read(samples)
	live, unused, stacks := samples[0].Value.Uint64(), samples[1].Value.Uint64(), samples[2].Value.Uint64()
	debug.SetMemoryLimit(max(memoryCeiling, int64(live+live/2+unused+stacks)))
	runtime.AddCleanup(new(*byte), adjustMemoryLimit, samples) // a pointer, so that it shares its memory with nothing
}
