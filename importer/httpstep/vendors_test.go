package httpstep_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rowstep/rowstep/importer/httpstep"
	"github.com/rowstep/rowstep/workflow"
)

// vendor is the data of a mock bulk API. It refuses a SKU that starts with BAD.
type vendor struct {
	mu     sync.Mutex
	lastID int
	stored map[string]string // SKUs by ID
}

func (v *vendor) create(sku string) (id int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if strings.HasPrefix(sku, "BAD") {
		return 0
	}
	v.lastID++
	v.stored[fmt.Sprint(v.lastID)] = sku
	return v.lastID
}

func (v *vendor) remove(id string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.stored, id)
}

func (v *vendor) contents() map[string]string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.stored)
}

// salesforce follows "sObject Collections" of the Salesforce REST API: up to 200
// records, a 200 however they fare, and an array of results in their order.
func (v *vendor) salesforce(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodDelete {
		v.remove(path.Base(r.URL.Path))
		w.WriteHeader(http.StatusNoContent)
		return
	}
	var request struct {
		Records []struct {
			Attributes  struct{ Type string }
			ProductCode string
		}
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || len(request.Records) > 200 {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	var results []string
	for _, record := range request.Records {
		result := `{"success": false, "errors": [{"statusCode": "DUPLICATES_DETECTED", "message": "Use another code"}]}`
		if id := v.create(record.ProductCode); id > 0 && record.Attributes.Type == "Product2" {
			result = fmt.Sprintf(`{"id": "%d", "success": true, "errors": []}`, id)
		}
		results = append(results, result)
	}
	fmt.Fprintf(w, "[%s]", strings.Join(results, ","))
}

// wooCommerce follows the batch endpoints of the WooCommerce REST API: lists named
// create and delete, 413 above 100 entries, and an error object in place of a product.
func (v *vendor) wooCommerce(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Create []struct{ SKU string }
		Delete []int
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	if len(request.Create)+len(request.Delete) > 100 {
		answer(413, `{"code": "woocommerce_rest_request_entity_too_large", "data": {"status": 413}}`)(w, r)
		return
	}
	var created, deleted []string
	for _, product := range request.Create {
		result := `{"id": 0, "error": {"code": "product_invalid_sku", "message": "Use another code"}}`
		if id := v.create(product.SKU); id > 0 {
			result = fmt.Sprintf(`{"id": %d, "sku": %q, "status": "publish"}`, id, product.SKU)
		}
		created = append(created, result)
	}
	for _, id := range request.Delete {
		v.remove(fmt.Sprint(id))
		deleted = append(deleted, fmt.Sprintf(`{"id": %d}`, id))
	}
	fmt.Fprintf(w, `{"create": [%s], "delete": [%s]}`, strings.Join(created, ","), strings.Join(deleted, ","))
}

// importAndRevert imports 400 products, of which two are refused, and takes them back.
func (v *vendor) importAndRevert(t *testing.T, request httpstep.Request, message string) {
	f := startFleet(t, products(request))
	status := f.run(strings.NewReplacer("P7\n", "BAD7\n", "P333\n", "BAD333\n").Replace(skus(400)))
	f.expect(status, "completed: 398 succeeded, 2 failed, 0 dead, 0 retries")
	stored := v.contents()
	for _, row := range f.rows(status.ID) {
		sku := strings.Trim(string(row.Values["sku"]), `"`)
		refused := row.State == workflow.RowFailed && strings.Contains(row.Message, message)
		if strings.HasPrefix(sku, "BAD") != refused || !refused && stored[row.RecordID] != sku {
			t.Fatalf("%+v, and the server has %q under that ID", row, stored[row.RecordID])
		}
	}
	status = f.settle(f.Revert(f.ctx, status.ID, workflow.RevertOptions{}))
	if len(stored) != 398 || status.Reverted != 398 || len(v.contents()) != 0 {
		t.Errorf("of %d stored, %d are left: %+v", len(stored), len(v.contents()), status)
	}
}

func TestSalesforceCollections(t *testing.T) {
	v := &vendor{stored: map[string]string{}}
	a := serve(t, startIssuer(t, &issuer{}).guard(v.salesforce))
	v.importAndRevert(t, httpstep.Request{
		URL: "${API}/composite/sobjects", Auth: signedIn, RecordsPerRequest: 200, Replies: ".", RecordID: "id",
		Body:   `{"records": {"$each": "records", "attributes": {"type": "Product2"}, "ProductCode": "{sku}"}}`,
		Reject: &httpstep.Reject{When: "reply.success == false", Message: "{reply.errors.0.message}"},
		Undo:   &httpstep.Request{Method: "DELETE", URL: "${API}/sobjects/Product2/{record_id}"},
	}, "the server refused it: Use another code")
	if got := len(a.requests()); got != 2+398 {
		t.Errorf("%d requests", got)
	}
}

func TestWooCommerceBatches(t *testing.T) {
	v := &vendor{stored: map[string]string{}}
	a := serve(t, v.wooCommerce)
	v.importAndRevert(t, httpstep.Request{
		URL: "${API}/products/batch", RecordsPerRequest: 150, Replies: "create", RecordID: "id",
		Body: `{"create": {"$each": "records", "sku": "{sku}"}}`,
		Undo: &httpstep.Request{
			URL: "${API}/products/batch", RecordsPerRequest: 100, Replies: "delete",
			Body: `{"delete": {"$each": "records", "$value": "{record_id:number}"}}`,
		},
	}, "product_invalid_sku")
	var sizes []int
	for _, r := range a.requests() {
		if n := strings.Count(r.body, "sku"); n > 0 {
			sizes = append(sizes, n)
		}
	}
	slices.Sort(sizes)
	if got := fmt.Sprint(sizes); got != "[75 75 75 75 100 150 150]" {
		t.Errorf("the requests had %s records", got)
	}
}
