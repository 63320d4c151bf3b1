package localstore

import (
	"errors"
	"maps"
	"os"

	"github.com/alicebob/miniredis/v2"
)

// A hashLog is a file that mirrors a Redis hash: each field that is added or changed
// is appended with its value, as two texts.
type hashLog struct {
	memory    *miniredis.Miniredis
	key, path string

	extent extent            // how much of the file agrees with the hash
	fields map[string]string // the hash as of extent; the texts are shared with it, not copied
}

// catchUp reads the file up to the end of a checkpoint into the hash.
func (l *hashLog) catchUp(to extent) error {
	if to.Size < l.extent.Size {
		l.clear()
	}
	if to == l.extent {
		return nil
	}
	file, err := os.Open(l.path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() < to.Size {
		return errors.Join(errCutOff, err)
	}
	data := make([]byte, to.Size-l.extent.Size)
	if _, err := file.ReadAt(data, l.extent.Size); err != nil {
		return err
	}
	if l.extent.plus(data) != to {
		return errChecksum
	}
	texts, err := splitTexts(string(data))
	if err != nil {
		return err
	}
	l.memory.HSet(l.key, texts...)
	added := addition{fields: map[string]string{}, extent: to}
	for ; len(texts) >= 2; texts = texts[2:] {
		added.fields[texts[0]] = texts[1]
	}
	l.note(added)
	return nil
}

// clear empties the hash, and leaves the file.
func (l *hashLog) clear() {
	l.memory.Del(l.key)
	l.extent = extent{}
	l.fields = nil
}

// An addition is the fields by which a hash is ahead of its log.
type addition struct {
	fields map[string]string
	extent extent // of the log with them, once they are written
}

// lag returns what the file lacks.
func (l *hashLog) lag() addition {
	added := addition{fields: map[string]string{}, extent: l.extent}
	fields, _ := l.memory.HKeys(l.key) // fails only for a hash that does not exist
	for _, field := range fields {
		value := l.memory.HGet(l.key, field)
		if logged, ok := l.fields[field]; !ok || logged != value {
			added.fields[field] = value
		}
	}
	return added
}

// write appends an addition to the file, and waits for the disk. It counts only
// once [hashLog.note] has been called; until then the next write replaces it.
func (l *hashLog) write(added *addition) error {
	if len(added.fields) == 0 {
		return nil
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	const bufferSize = 256 << 10
	var data []byte
	left := len(added.fields)
	for field, value := range added.fields {
		data = appendTexts(data, field, value)
		left--
		if len(data) < bufferSize && left > 0 {
			continue
		}
		if _, err := file.WriteAt(data, added.extent.Size); err != nil {
			return err
		}
		added.extent = added.extent.plus(data)
		data = data[:0]
	}
	return file.Sync()
}

// note records that a checkpoint includes an addition.
func (l *hashLog) note(added addition) {
	if l.fields == nil {
		l.fields = map[string]string{}
	}
	maps.Copy(l.fields, added.fields)
	l.extent = added.extent
}
