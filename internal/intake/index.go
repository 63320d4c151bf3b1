package intake

import (
	"crypto/sha256"
	"fmt"
	"hash/maphash"
	"math"
	"slices"
)

// A keyIndex numbers distinct keys from 0. It takes about 20 bytes a key beside
// the key itself, and holds no pointer for the garbage collector to follow.
type keyIndex struct {
	seed  maphash.Seed
	slots []uint64 // open addressing: half a hash, then the key's number + 1
	text  []byte   // the keys, end to end
	ends  []uint32 // of each key in text

	fetched uint64 // keeps the compiler from dropping the loads of prefetch
}

var errTooManyKeys = tooLarge("keys", "2 GiB", "the distinct keys take more than 2 GiB; split the file")

// number returns the key's number, and whether the key is new.
func (x *keyIndex) number(key string) (n int32, added bool, err error) {
	if 4*len(x.ends) >= 3*len(x.slots) {
		x.grow()
	}
	hash, mask := x.hash(key), uint64(len(x.slots)-1)
	i := hash & mask
	for ; x.slots[i] != 0; i = (i + 1) & mask {
		n = int32(x.slots[i]&math.MaxInt32) - 1
		if x.slots[i]>>32 == hash && string(x.key(n)) == key {
			return n, false, nil
		}
	}
	if len(key) >= math.MaxInt32-len(x.text) {
		return 0, false, errTooManyKeys
	}
	x.text = append(roomFor(x.text, len(key)), key...)
	x.ends = append(roomFor(x.ends, 1), uint32(len(x.text)))
	x.slots[i] = hash<<32 | uint64(len(x.ends))
	return int32(len(x.ends) - 1), true, nil
}

// prefetch brings the keys' slots into the processor's cache. In a large index
// nearly every look-up is a miss, and misses are far cheaper side by side.
func (x *keyIndex) prefetch(keys []string) {
	if len(x.slots) == 0 {
		return
	}
	var hashes [64]uint64
	for some := range slices.Chunk(keys, len(hashes)) {
		for i, key := range some {
			hashes[i] = x.hash(key)
		}
		for _, hash := range hashes[:len(some)] {
			x.fetched += x.slots[hash&uint64(len(x.slots)-1)]
		}
	}
}

func (x *keyIndex) hash(key string) uint64 { return maphash.String(x.seed, key) >> 32 }

// count returns the number that the next new key will get.
func (x *keyIndex) count() int32 { return int32(len(x.ends)) }

// skip takes up a number that no key will have.
func (x *keyIndex) skip() { x.ends = append(roomFor(x.ends, 1), uint32(len(x.text))) }

// compactKey shortens a long key to its start and a digest, so that an index of long texts stays small.
func compactKey(key string) string {
	const longest = 200
	if len(key) <= longest {
		return key
	}
	return fmt.Sprintf("%s%x", key[:longest], sha256.Sum256([]byte(key)))
}

func (x *keyIndex) key(n int32) []byte {
	if n == 0 {
		return x.text[:x.ends[0]]
	}
	return x.text[x.ends[n-1]:x.ends[n]]
}

func (x *keyIndex) grow() {
	old := x.slots
	if old == nil {
		x.seed = maphash.MakeSeed()
	}
	x.slots = make([]uint64, max(2*len(old), 32))
	mask := uint64(len(x.slots) - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		i := slot >> 32 & mask
		for x.slots[i] != 0 {
			i = (i + 1) & mask
		}
		x.slots[i] = slot
	}
}

// roomFor grows a slice by doubling, which copies a large one far less often
// than append does.
func roomFor[E any](s []E, n int) []E {
	if cap(s)-len(s) >= n {
		return s
	}
	return append(make([]E, 0, 2*len(s)+n+16), s...)
}
