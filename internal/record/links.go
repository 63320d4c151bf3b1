package record

import (
	"fmt"
	"math"
)

// Links are stored with the framing of a page:
//
//	version section(count { fromDelta toDelta column }) crc32c
const linksVersion = 1

// EncodeLinks returns the stored form of an import's links.
func EncodeLinks(links []Link) []byte {
	plain := appendNumber(make([]byte, 0, 4*len(links)+8), len(links))
	var last Link
	for _, l := range links {
		plain = appendNumber(appendDelta(appendDelta(plain, int(l.From-last.From)), int(l.To-last.To)), int(l.Column))
		last = l
	}
	return seal(section{len(plain), plain}.compressed().appendTo([]byte{linksVersion}), 0)
}

// DecodeLinks is the reverse of [EncodeLinks].
func DecodeLinks(data []byte) ([]Link, error) {
	var stored section
	if err := unseal(data, linksVersion, &stored); err != nil {
		return nil, fmt.Errorf("links: %w", err)
	}
	r := stored.open()
	links := make([]Link, r.number(len(r.rest)/3))
	var from, to int
	for i := range links {
		from, to = from+r.delta(), to+r.delta()
		if min(from, to) < 0 || max(from, to) > math.MaxInt32 {
			r.fail()
			break
		}
		links[i] = Link{int32(from), int32(to), int32(r.number(math.MaxInt32))} //nolint:gosec // checked above
	}
	if r.damaged || r.rest != "" {
		return nil, fmt.Errorf("links: %w", errDamaged)
	}
	return links, nil
}
