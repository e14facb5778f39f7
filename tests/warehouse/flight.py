"""The least of a Flight SQL server: it runs statements on a DuckDB file, for a client with the right token."""

from pathlib import Path

import duckdb
from google.protobuf.any_pb2 import Any
from google.protobuf.wrappers_pb2 import StringValue
from pyarrow import flight

from warehouse.servers import LOOPBACK, PASSWORD


class Tokens(flight.ServerMiddlewareFactory):
    def start_call(self, info, headers):
        if headers.get("authorization") != [f"Bearer {PASSWORD}"]:
            raise flight.FlightUnauthenticatedError(f"{headers.get('authorization')} is not known")


class FlightServer(flight.FlightServerBase):
    def __init__(self, path: Path, setup: str = "set TimeZone = 'Asia/Tokyo'"):
        super().__init__(f"grpc://{LOOPBACK}:0", middleware={"tokens": Tokens()})
        self.path, self.setup, self.results = path, setup, []
        self.url = f"grpc://{LOOPBACK}:{self.port}?dialect=duckdb&token={PASSWORD}"

    def get_flight_info(self, context, descriptor):
        command = Any.FromString(descriptor.command)
        if not command.type_url.endswith("CommandStatementQuery"):
            raise NotImplementedError
        with duckdb.connect(self.path, read_only=True) as connection:
            query = StringValue.FromString(command.value).value  # Both have their text as field 1.
            self.results.append(connection.execute(self.setup).sql(query).to_arrow_table())
        endpoint = flight.FlightEndpoint(str(len(self.results) - 1), [])
        return flight.FlightInfo(self.results[-1].schema, descriptor, [endpoint], -1, -1)

    def do_get(self, context, ticket):
        return flight.RecordBatchStream(self.results[int(ticket.ticket)])
