package cmd

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/workflow"
)

// operands are the names after the command in c.Use, such as ID and [ROW...].
func operands(c *cobra.Command) []string {
	isFlag := func(word string) bool { return word == "-o" || word == "OUT" }
	return slices.DeleteFunc(strings.Fields(c.Use)[1:], isFlag)
}

// checkArgs holds the arguments to the command's usage line.
func checkArgs(c *cobra.Command, args []string) error {
	names := operands(c)
	switch {
	case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
		return fmt.Errorf("%s is missing; usage: %s", strings.TrimRight(names[len(args)], "."), c.UseLine())
	case len(args) > len(names) && !strings.Contains(c.Use, "..."):
		return fmt.Errorf("%q is one argument too many; usage: %s", args[len(names)], c.UseLine())
	}
	return nil
}

// command completes c with the checking and shell completion of the arguments
// that its usage line names.
func (a *app) command(c *cobra.Command) *cobra.Command {
	c.Args = checkArgs
	c.ValidArgsFunction = a.completeArgs
	return c
}

func (a *app) completeArgs(c *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	names := operands(c)
	if checkArgs(c, slices.Concat(args, []string{""})) != nil && len(args) >= len(names) {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	switch strings.Trim(names[min(len(args), len(names)-1)], "[.]") {
	case "IMPORTER":
		if len(a.registered) > 0 {
			return a.importerNames(), cobra.ShellCompDirectiveDefault
		}
		return []string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt
	case "FILE":
		return nil, cobra.ShellCompDirectiveDefault
	case "ID":
		return a.completeIDs(c), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

// completeIDs offers the recent imports, or nothing if the store does not answer.
func (a *app) completeIDs(c *cobra.Command) []cobra.Completion {
	s, err := a.openHistory(c.Context())
	if err != nil {
		return nil
	}
	defer a.closeStore(s)
	imports, _ := s.List(c.Context(), workflow.ListOptions{})
	ids := make([]cobra.Completion, len(imports))
	for i, status := range imports {
		ids[i] = cobra.CompletionWithDesc(status.ID, status.Importer+", "+stateLabel(status))
	}
	return ids
}

// rowNumbers reads ROW arguments.
func rowNumbers(args []string) ([]int, error) {
	rows := make([]int, len(args))
	for i, arg := range args {
		rows[i], _ = strconv.Atoi(arg)
		if rows[i] < 1 {
			return nil, usagef("ROW is a row's number in the sheet, not %q", arg)
		}
	}
	return rows, nil
}
