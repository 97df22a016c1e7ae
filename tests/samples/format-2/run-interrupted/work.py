import demo, os
if not os.path.exists('model.txt'):
    with open('model.txt', 'w') as file:
        file.write('cost %d' % demo.cost())
print(open('model.txt').read())
