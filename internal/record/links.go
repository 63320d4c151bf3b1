package record

import (
	"fmt"
	"math"

	"github.com/rowstep/rowstep/internal/record/varint"
)

// Links and depths are stored with the framing of a page:
//
//	links  = version section(count { fromDelta toDelta column }) crc32c
//	depths = version section(count { depth }) crc32c
const (
	linksVersion  = 1
	depthsVersion = 1
)

// EncodeLinks returns the stored form of an import's links.
func EncodeLinks(links []Link) []byte {
	plain := varint.Append(make([]byte, 0, 4*len(links)+8), len(links))
	var last Link
	for _, l := range links {
		plain = varint.AppendSigned(plain, int(l.From-last.From))
		plain = varint.AppendSigned(plain, int(l.To-last.To))
		plain = varint.Append(plain, int(l.Column))
		last = l
	}
	return sealOne(linksVersion, plain)
}

// DecodeLinks is the reverse of [EncodeLinks].
func DecodeLinks(data []byte) ([]Link, error) {
	var stored section
	if _, err := unseal(data, linksVersion, &stored); err != nil {
		return nil, fmt.Errorf("links: %w", err)
	}
	r := stored.open()
	links := make([]Link, r.Number(len(r.Rest)/3))
	var from, to int
	for i := range links {
		from += r.Signed()
		to += r.Signed()
		if min(from, to) < 0 || max(from, to) > math.MaxInt32 {
			r.Fail()
			break
		}
		links[i] = Link{From: int32(from), To: int32(to), Column: int32(r.Number(math.MaxInt32))}
	}
	if !r.Done() {
		return nil, fmt.Errorf("links: %w", errDamaged)
	}
	return links, nil
}

// EncodeDepths returns the stored form of the depth of each record: the length
// of the longest chain of links that starts at it.
func EncodeDepths(depths []int32) []byte {
	plain := varint.Append(make([]byte, 0, len(depths)+8), len(depths))
	for _, depth := range depths {
		plain = varint.Append(plain, int(depth))
	}
	return sealOne(depthsVersion, plain)
}

// DecodeDepths is the reverse of [EncodeDepths].
func DecodeDepths(data []byte) ([]int32, error) {
	var stored section
	if _, err := unseal(data, depthsVersion, &stored); err != nil {
		return nil, fmt.Errorf("depths: %w", err)
	}
	r := stored.open()
	depths := make([]int32, r.Count())
	for i := range depths {
		depths[i] = int32(r.Number(len(depths)))
	}
	if !r.Done() {
		return nil, fmt.Errorf("depths: %w", errDamaged)
	}
	return depths, nil
}

// sealOne frames data that has a single section.
func sealOne(version byte, plain []byte) []byte {
	return seal(section{len(plain), plain}.compressed().appendTo([]byte{version}))
}
