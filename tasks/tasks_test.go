package tasks_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/rowstep/rowstep/tasks"
)

const bare = "01K0000000ABCDEFGHJKMNPQRS"

func ExampleDecode() {
	key, _ := tasks.ParseKey("01JZZZZZZZABCDEFGHJKMNPQRS/1800000000000000/rows/101K0000000ABCDEFGHJKMNPQRS")
	envelope, _ := tasks.Decode(key.EntryID, []byte(`{"version": 1,
		"metadata": {"created_at": "2027-01-15T08:00:00Z", "updated_at": "2027-01-15T08:00:02Z",
			"retry": 1, "extra": {"aws_message_id": "m-1"}},
		"body": {"pass": 1, "step": "build", "ranges": [[0, 500]]}}`))
	fmt.Println(key.Kind.TaskType(), key.CreatedAt)
	fmt.Println(envelope.Body.Step, envelope.Body.Ranges, envelope.Metadata.Retry, envelope.Metadata.Extra)
	// Output:
	// rowstep:rows 2027-01-15 08:00:00 +0000 UTC
	// build [[0 500]] 1 map[aws_message_id:m-1]
}

func TestJobIDTellsTheFormat(t *testing.T) {
	if e, err := tasks.Decode(bare, []byte(`{"pass":2,"step":"build"}`)); err != nil || e.Version != 0 ||
		e.Body.Pass != 2 {
		t.Errorf("version 0: %+v, %v", e, err)
	}
	if _, err := tasks.Decode("2"+bare, []byte("not even JSON")); !errors.Is(err, tasks.ErrUnknownVersion) {
		t.Errorf("version 2: %v", err)
	}
	for _, id := range []tasks.JobID{"", "0" + bare, "x" + bare, "11" + bare, tasks.JobID(bare[1:])} {
		if version, err := id.Version(); err == nil {
			t.Errorf("%q has version %d", id, version)
		}
	}
}

func TestKeysOfLaterReleasesParse(t *testing.T) {
	const text = bare + "/0000000000000017/compact/7" + bare
	if key, err := tasks.ParseKey(text); err != nil || key.String() != text || key.Kind != "compact" {
		t.Errorf("got %+v, %v", key, err)
	}
	for _, text := range []string{"", "a/b/c", "a/b/c/d"} {
		if _, err := tasks.ParseKey(text); err == nil {
			t.Errorf("%q parses", text)
		}
	}
}
