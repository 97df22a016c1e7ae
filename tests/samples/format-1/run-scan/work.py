import demo
print('cost', demo.cost())
