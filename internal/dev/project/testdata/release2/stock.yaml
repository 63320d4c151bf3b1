name: stock
database: ${STOCK_DATABASE}
key: sku
columns:
  - {name: sku, required: true}
  - {name: price, type: decimal}
  - {name: parts, type: list, references: sku}
workflow:
  - name: build
    upsert: {table: products, key: [sku], columns: [sku, price]}
  - name: log
    item_size: 2
    concurrency: 1
    sql: INSERT INTO log (sku) VALUES (:sku)
    undo: DELETE FROM log WHERE sku = :sku
