export class ApiError extends Error {
  readonly statusCode: number;
  readonly errors: object[] | undefined;

  constructor(statusCode: number, message: string, errors?: object[]) {
    super(message);
    this.statusCode = statusCode;
    this.errors = errors;
  }
}

export function errorJson(status: number, message: string, errors?: object[]): object {
  return { message, errors, documentation_url: 'https://docs.github.com/rest', status: String(status) };
}

export function invalid(resource: string, field: string, message: string): ApiError {
  return new ApiError(422, 'Validation Failed', [{ resource, field, code: 'unprocessable', message }]);
}

export function found<T>(value: T | undefined): T {
  if (value === undefined) throw new ApiError(404, 'Not Found');
  return value;
}
