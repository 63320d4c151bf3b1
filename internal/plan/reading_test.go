package plan

import "testing"

func TestASourceFitsItsFilesAlsoWhenTheyArePacked(t *testing.T) {
	source := &Source{Files: []string{"acme_*.csv"}}
	for file, want := range map[string]bool{
		"in/ACME_1.csv": true, "acme_1.csv.gz": true, "acme_1.csv.zip": true, "acme_1.xlsx.gz": false, "": false,
	} {
		if got := source.fits(file); got != want {
			t.Errorf("%q fits: %t", file, got)
		}
	}
}
