import demo
from fastapi import FastAPI

api = FastAPI()


@api.get("/items")
def items():
    demo.work()
    return [{"id": 1}]
