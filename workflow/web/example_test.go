package web_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"mime/multipart"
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

// Everyone may look and upload, only an administrator may do more, and the shop
// that a sheet goes to is the user's own, whatever the form says.
func ExampleOptions() {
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
	store, err := embedded.Open()
	if err != nil {
		log.Fatal(err)
	}

	type user struct {
		shop    string
		isAdmin bool
	}
	currentUser := func(*http.Request) user { return user{shop: "north"} } // from the service's login
	handler, err := web.NewHandler(workflow.NewClient(store.Client(), workflow.ClientOptions{}), web.Options{
		Authorize: func(r *http.Request, access web.Access) error {
			if access.Action == web.View || access.Action == web.Upload || currentUser(r).isAdmin {
				return nil
			}
			return fmt.Errorf("only an administrator may %s", access.Action)
		},
		Params: func(r *http.Request, _ string, _ map[string]string) (map[string]string, error) {
			return map[string]string{"shop": currentUser(r).shop}, nil
		},
	}, products)
	if err != nil {
		log.Fatal(err)
	}

	var answer struct {
		ID, Detail string
		Params     map[string]string
	}
	post := func(path, contentType string, body io.Reader) {
		r, w := httptest.NewRequest(http.MethodPost, path, body), httptest.NewRecorder()
		r.Header.Set("Content-Type", contentType)
		handler.ServeHTTP(w, r)
		_ = json.Unmarshal(w.Body.Bytes(), &answer)
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_ = form.WriteField("importer", "products")
	_ = form.WriteField("param", "shop=south")
	file, _ := form.CreateFormFile("file", "products.csv")
	fmt.Fprint(file, "SKU\nA-1\n")
	form.Close()
	post("/api/imports", form.FormDataContentType(), &body)
	fmt.Println(answer.Params)
	post("/api/imports/"+answer.ID+"/cancel", "", nil)
	fmt.Println(answer.Detail)
	store.Close()
	// Output:
	// map[shop:north]
	// only an administrator may cancel
}
