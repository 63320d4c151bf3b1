// Package sheettest builds .xls and .ods files for tests and benchmarks.
package sheettest

import (
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf16"
)

// Pack returns the values in little-endian order, one after another. An int takes two bytes.
func Pack(values ...any) []byte {
	var data []byte
	for _, value := range values {
		switch v := value.(type) {
		case int:
			data = binary.LittleEndian.AppendUint16(data, uint16(v))
		case float64:
			data = binary.LittleEndian.AppendUint64(data, math.Float64bits(v))
		case string:
			data = append(data, v...)
		default:
			data, _ = binary.Append(data, binary.LittleEndian, v)
		}
	}
	return data
}

// Record returns a BIFF8 record with those fields, as [Pack] takes them.
func Record(kind int, fields ...any) []byte {
	data := Pack(fields...)
	return append(Pack(kind, len(data)), data...)
}

// UTF16 returns the code units of text.
func UTF16(text string) []uint16 { return utf16.Encode([]rune(text)) }

// String returns text as most records store it: its length, a flag, and UTF-16.
func String(text string) []byte { return Pack(len(UTF16(text)), byte(1), UTF16(text)) }

// The types of the records that every workbook has.
const (
	bof        = 0x0809
	eof        = 0x000a
	boundSheet = 0x0085
)

// An XLSSheet is a worksheet, given as its records.
type XLSSheet struct {
	Name    string
	Hidden  bool
	Records []byte
}

// WorkbookStream returns the stream of an .xls file that has those records before its sheets.
func WorkbookStream(globals []byte, sheets ...XLSSheet) []byte {
	start := func(kind int) []byte { return Record(bof, 0x0600, kind, make([]byte, 12)) }
	entry := func(s XLSSheet, offset int) []byte {
		return Record(boundSheet, uint32(offset), s.Hidden, byte(0), byte(len(UTF16(s.Name))), byte(1), UTF16(s.Name))
	}
	head := append(start(0x05), globals...)
	offset := len(head) + len(Record(eof))
	for _, s := range sheets {
		offset += len(entry(s, 0))
	}
	var body []byte
	for _, s := range sheets {
		head = append(head, entry(s, offset+len(body))...)
		body = slices.Concat(body, start(0x10), s.Records, Record(eof))
	}
	return slices.Concat(head, Record(eof), body)
}

// Compound returns a compound file with one stream, padded to the least size that has sectors of its own.
func Compound(name string, stream []byte) []byte {
	const (
		sectorBytes, leastStream = 512, 4096
		perSector                = sectorBytes / 4
		inHeader                 = 109 // sector numbers of the allocation table

		indexSector, tableSector, endOfChain, free uint32 = 0xfffffffc, 0xfffffffd, 0xfffffffe, 0xffffffff
	)
	size := max(len(stream), leastStream)
	dataSectors := (size + sectorBytes - 1) / sectorBytes
	tableSectors := dataSectors/(perSector-2) + 2
	indexSectors := (max(tableSectors-inHeader, 0) + perSector - 2) / (perSector - 1)
	// The sectors are in this order: the stream, the directory, the table, and the index of the table.
	directory, firstTable, firstIndex := dataSectors, dataSectors+1, dataSectors+1+tableSectors

	table := slices.Repeat([]uint32{free}, tableSectors*perSector)
	index := slices.Repeat([]uint32{free}, inHeader+indexSectors*(perSector-1))
	for i := range firstIndex + indexSectors {
		switch {
		case i < dataSectors-1:
			table[i] = uint32(i + 1)
		case i <= directory:
			table[i] = endOfChain
		case i < firstIndex:
			table[i] = tableSector
			index[i-firstTable] = uint32(i)
		default:
			table[i] = indexSector
		}
	}
	indexAt := func(i int) uint32 {
		if i == indexSectors {
			return endOfChain
		}
		return uint32(firstIndex + i)
	}
	entry := func(name string, kind byte, child, start uint32, size int) []byte {
		var units [32]uint16
		length := 2 * (copy(units[:], UTF16(name)) + 1)
		return Pack(units, length, kind, byte(1), free, free, child, make([]byte, 36), start, uint64(size))
	}

	file := Pack("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", make([]byte, 16), 0x3e, 3, 0xfffe, 9, 6, make([]byte, 10),
		uint32(tableSectors), uint32(directory), uint32(0), uint32(leastStream), endOfChain, uint32(0),
		indexAt(0), uint32(indexSectors), index[:inHeader])
	file = slices.Concat(file, stream, make([]byte, dataSectors*sectorBytes-len(stream)),
		entry("Root Entry", 5, 1, endOfChain, 0), entry(name, 2, free, 0, size), make([]byte, sectorBytes/2), Pack(table))
	for i := range indexSectors {
		file = append(file, Pack(index[inHeader+i*(perSector-1):][:perSector-1], indexAt(i+1))...)
	}
	return file
}
