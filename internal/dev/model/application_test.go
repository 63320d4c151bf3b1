package model

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// This file is the application that owns the tables. It writes to them and to the model alike.

// fill gives the tables the rows that they have before the first import.
func (s *scenario) fill() {
	for _, name := range some(s.random, allBrands, 50) {
		s.addBrand(name)
	}
	for _, sku := range some(s.random, allSKUs, 50) {
		p := newProduct(sku)
		p.name, p.price, p.note, p.stock = "Axle", strconv.Itoa(s.random.IntN(4)), "ours", 2
		s.products[sku] = p
		s.exec("INSERT INTO products (sku, name, price, note, stock) VALUES ('%s', 'Axle', %s, 'ours', 2)", sku, p.price)
		for _, label := range some(s.random, allLabels, 40) {
			p.tags[label] = "ours"
			s.exec("INSERT INTO tags (product_id, kind, label, note) VALUES (%s, 'feed', '%s', 'ours')", idOf(p), label)
		}
		for _, size := range some(s.random, allSizes, 30) {
			p.sizes[size] = "1"
			s.exec("INSERT INTO sizes VALUES (%s, '%s', 1)", idOf(p), size)
		}
	}
	for range 3 {
		s.applicationWrites()
	}
}

func idOf(p *product) string { return fmt.Sprintf("(SELECT id FROM products WHERE sku = '%s')", p.sku) }

func (s *scenario) addBrand(name string) {
	if s.brands[name] == nil {
		s.brands[name] = &brand{name}
		s.exec("INSERT INTO brands (name) VALUES ('%s')", name)
	}
}

func (s *scenario) applicationWrites() {
	p := s.products[pick(s.random, allSKUs...)]
	if p == nil {
		s.addBrand(pick(s.random, allBrands...))
		return
	}
	switch write := pick(s.random, "price", "stock", "order", "staff tag", "vote", "brand"); {
	case write == "price":
		p.price = strconv.Itoa(100 + s.random.IntN(900))
		s.exec("UPDATE products SET price = %s WHERE sku = '%s'", p.price, p.sku)
	case write == "stock":
		p.stock += 10
		s.exec("UPDATE products SET stock = stock + 10 WHERE sku = '%s'", p.sku)
	case write == "order" && !p.ordered:
		p.ordered = true
		s.exec("INSERT INTO orders VALUES (%s)", idOf(p))
	case write == "staff tag" && !p.staffTag:
		p.staffTag = true
		s.exec("INSERT INTO tags (product_id, kind, label) VALUES (%s, 'staff', 'pick')", idOf(p))
	case write == "vote" && len(p.tags) > 0 && len(p.votes) == 0:
		label := pick(s.random, slices.Sorted(maps.Keys(p.tags))...)
		p.votes[label] = true
		s.exec("INSERT INTO votes SELECT id FROM tags WHERE product_id = %s AND label = '%s'", idOf(p), label)
	case write == "brand" && len(s.brands) > 0:
		p.brand = s.brands[pick(s.random, slices.Sorted(maps.Keys(s.brands))...)]
		s.exec("UPDATE products SET brand_id = (SELECT id FROM brands WHERE name = '%s') WHERE sku = '%s'",
			p.brand.name, p.sku)
	}
}
