package localstore

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/internal/engine/tracker"
)

// The parts of an import that are kept as logs, since they are large and only grow.
const (
	pagesPart    = "pages"
	outcomesPart = "outcomes"
)

// partOf returns the last part of one of an import's keys.
func partOf(key string) string {
	_, part, _ := strings.Cut(key, "}:")
	return part
}

func keyOf(id, part string) string {
	prefix, _, _ := strings.Cut(tracker.Keys(id)[0], "}:")
	return prefix + "}:" + part
}

func smallKeys(id string) []string {
	return slices.DeleteFunc(tracker.Keys(id), func(key string) bool {
		return partOf(key) == pagesPart || partOf(key) == outcomesPart
	})
}

// dumpKeys returns an import's small keys as texts. Each key has three: the command
// that writes it, its part, and the command's arguments as texts in turn.
func (s *Store) dumpKeys(id string) ([]byte, error) {
	var dump []byte
	for _, key := range smallKeys(id) {
		command, args, err := s.contentOf(key)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		if len(args) > 0 {
			dump = appendTexts(dump, command, partOf(key), string(appendTexts(nil, args...)))
		}
	}
	return dump, nil
}

// contentOf returns the command that would write a key as it is, and the arguments after the key.
func (s *Store) contentOf(key string) (command string, args []string, err error) {
	switch kind := s.Server.Type(key); kind {
	case "":
		return "", nil, nil
	case "string":
		value, err := s.Server.Get(key)
		return "set", []string{value}, err
	case "list":
		values, err := s.Server.List(key)
		return "rpush", values, err
	case "hash":
		fields, err := s.Server.HKeys(key)
		for _, field := range fields {
			args = append(args, field, s.Server.HGet(key, field))
		}
		return "hset", args, err
	case "zset":
		scores, err := s.Server.SortedSet(key)
		for _, member := range slices.Sorted(maps.Keys(scores)) {
			args = append(args, strconv.FormatFloat(scores[member], 'f', -1, 64), member)
		}
		return "zadd", args, err
	default:
		return "", nil, fmt.Errorf("a %s cannot be kept", kind)
	}
}

// restoreKeys replaces an import's small keys, in one step, with those of a dump.
func (s *Store) restoreKeys(id string, dump []byte) error {
	ctx := context.Background()
	texts, err := splitTexts(string(dump))
	if err != nil {
		return err
	}
	_, err = s.TxPipelined(ctx, func(tx redis.Pipeliner) error {
		tx.Del(ctx, smallKeys(id)...)
		for ; len(texts) >= 3; texts = texts[3:] {
			args, err := splitTexts(texts[2])
			if err != nil {
				return err
			}
			command := []any{texts[0], keyOf(id, texts[1])}
			for _, arg := range args {
				command = append(command, arg)
			}
			tx.Do(ctx, command...)
		}
		return nil
	})
	return err
}
