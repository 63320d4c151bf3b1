package web_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
	"github.com/rowstep/rowstep/workflow/web"
)

// A service mounts the pages and the API under /admin/imports, and shows each
// customer their own imports only.
func ExampleNewHandler() {
	type Product struct {
		SKU string `sheet:"SKU,required,key"`
	}
	products, err := importer.New(importer.Config[Product]{
		Name: "products",
		Run:  func(context.Context, *importer.Row[Product]) error { return nil },
	})
	if err != nil {
		log.Fatal(err)
	}
	store, err := embedded.Open() // a service would use its Redis client
	if err != nil {
		log.Fatal(err)
	}

	// The service's login puts the customer into the request's context.
	type customerKey struct{}
	handler, err := web.NewHandler(workflow.NewClient(store.Client(), workflow.ClientOptions{}), web.Options{
		Tenant: func(r *http.Request) string {
			customer, _ := r.Context().Value(customerKey{}).(string)
			return customer
		},
	}, products)
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/admin/imports/", http.StripPrefix("/admin/imports", handler))

	for _, customer := range []string{"acme", ""} {
		ctx := context.WithValue(context.Background(), customerKey{}, customer)
		w := httptest.NewRecorder()
		mux.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, "/admin/imports/api/imports", nil))
		fmt.Print(w.Code, " ", w.Body)
	}
	store.Close()
	// Output:
	// 200 {"imports":[]}
	// 403 {"type":"about:blank","title":"Forbidden","status":403,"detail":"this request belongs to no tenant"}
}
